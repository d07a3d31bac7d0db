import json
import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

from core import Engine
from core.media.sound import read_sound
from core.media.stream import RATE
from core.models import sound_encoder
from core.models.catalogue import WHISPER
from core.models.runtime import Runtime
from core.models.speech import Transcriber
from core.settings import Settings
from tests.media import TABLE, THREAT


def test_pytorch_and_openvino_agree(engine):
    expected = engine.check_violence(THREAT)
    result = Engine(Settings(runtime="torch")).check_violence(THREAT)
    assert result.transcript == expected.transcript
    assert result.branches == pytest.approx(expected.branches, abs=0.05)


def test_our_whisper_is_the_published_one():
    samples, runtime = read_sound(THREAT), Runtime(Settings(runtime="torch"))
    _, states = sound_encoder.SoundEncoder(runtime).encode(samples, padded_s=30)
    logits, _ = Transcriber(runtime)._start(["en"], states[None])
    mel = WhisperFeatureExtractor()(samples, sampling_rate=RATE, return_tensors="pt").input_features
    with torch.no_grad():
        published = WhisperForConditionalGeneration.from_pretrained(WHISPER.folder())
        expected = published(mel, decoder_input_ids=torch.tensor([[50258, 50259, 50359]]))
    assert np.abs(logits - expected.logits.numpy()).max() < 0.05


def test_later_runs_need_no_network_no_ffmpeg_and_no_pytorch(engine):
    engine.load()
    program = f"""
import sys
used = set()
watched = "socket.connect", "socket.getaddrinfo"
sys.addaudithook(lambda event, _: event in watched and used.add(event))
from core import Engine
print(Engine().check_violence({str(THREAT)!r}).violent, used, "torch" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | {"PATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "True set() False\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="limits an x86 processor")
def test_a_processor_without_bfloat16_or_vnni_gives_the_same_answers(engine, cup):
    """The transcriber is left out: its kernels do not heed this limit."""
    program = f"""
import json
from core import Engine
from core.models import runtime
runtime._has_bfloat16 = lambda: False
engine = Engine()
print(json.dumps([engine.monitor({str(cup)!r}).to_dict(), engine.tag_sounds({str(TABLE)!r})]))
"""
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    seen, tags = json.loads(subprocess.check_output([sys.executable, "-c", program], env=limited))
    assert tags == pytest.approx(engine.tag_sounds(TABLE), abs=0.05)
    hazards = engine.monitor(cup).timeline[0].seen.hazards
    assert seen["timeline"][0]["seen"]["hazards"] == pytest.approx(hazards, abs=0.05)
    assert "cup" in {track["label"] for track in seen["tracks"]}


def test_numpy_keeps_to_one_thread_even_if_it_was_imported_first():
    program = """
import numpy, threadpoolctl
threadpoolctl.threadpool_limits(2, "blas")
from core import Engine
Engine().score_text("hello")
pools = threadpoolctl.threadpool_info()
print({pool["num_threads"] for pool in pools if pool["user_api"] == "blas"})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{1}\n"
