"""Word error rate beside faster-whisper base.

python benchmarks/transcripts.py DATA
"""

import sys
import tempfile
from pathlib import Path

from ctranslate2.converters import TransformersConverter
from faster_whisper import WhisperModel

from core import Engine
from core.media.sound import read_sound
from core.models.catalogue import WHISPER
from core.training.violence.evaluate import read_speech, word_error_rate

clips, engine = read_speech(Path(sys.argv[1])), Engine()
ours = [engine.check_violence(clip.path).transcript for clip in clips]
print(f"Hearsight: {word_error_rate(clips, ours):.2%} on {len(clips)} clips")

with tempfile.TemporaryDirectory() as folder:
    converter = TransformersConverter(
        WHISPER.name, copy_files=["tokenizer.json"], revision=WHISPER.revision
    )
    peer = WhisperModel(converter.convert(folder, force=True), compute_type="int8")
for beams in (1, 5):
    options = {"beam_size": beams, "temperature": 0, "vad_filter": True, "without_timestamps": True}
    runs = [peer.transcribe(read_sound(clip.path), "en", **options)[0] for clip in clips]
    theirs = ["".join(segment.text for segment in segments) for segments in runs]
    print(f"faster-whisper, beam size {beams}: {word_error_rate(clips, theirs):.2%}")
