import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

from core import Engine
from core.media.sound import RATE, read_sound
from core.models import sound_encoder
from core.models.catalogue import WHISPER
from core.models.runtime import Runtime
from core.models.transcriber import Transcriber
from core.settings import Settings
from tests.media import THREAT


def test_pytorch_and_openvino_agree(engine):
    expected = engine.check_violence(THREAT)
    result = Engine(Settings(runtime="torch")).check_violence(THREAT)
    assert result.transcript == expected.transcript
    assert result.branches == pytest.approx(expected.branches, abs=0.05)


def test_our_whisper_is_the_published_one(monkeypatch):
    monkeypatch.setattr(sound_encoder, "_PADDED_S", 30)
    samples, runtime = read_sound(THREAT), Runtime(Settings(runtime="torch"))
    _, states = sound_encoder.SoundEncoder(runtime).encode(samples)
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
