import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

from core.events.store import EventStore
from core.media.pictures import read_photo
from core.media.sound import read_sound
from core.settings import Settings
from tests.commands import lines, run
from tests.media import FOREST, THREAT, filmed, frames_of, noise, save
from tests.servers import Camera, wait_for


def test_a_camera_is_followed_through_a_cut_and_a_fire_until_sigterm(data, webhook, tmp_path):
    calm = filmed(read_photo(FOREST, longest=480), 5)
    flames = frames_of(data / "videos" / "hazard" / "fire_fireplace.mp4", 2)
    home = tmp_path / "home"
    home.mkdir()
    (home / "models").symlink_to(Settings().home / "models")
    own = {"HEARSIGHT_HOME": str(home), "HEARSIGHT_NOTIFY": f"json://{webhook.place}/"}
    with Camera(calm) as camera, (tmp_path / "log").open("w") as log:
        address = f"http://admin:s3cret@{camera.place}/video.mjpg?token=s3cret"
        command = [Path(sys.executable).with_name("hearsight"), "watch", address, "--json"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, env=os.environ | own
        ) as watch:
            try:
                wait_for(lambda: any(camera.passwords))
                camera.frames = None
                wait_for(lambda: webhook.received)
                camera.frames = flames
                wait_for(lambda: any("fire" in each["title"] for each in webhook.received))
                printed = [json.loads(watch.stdout.readline()) for _ in range(2)]  # While it runs.
                watch.send_signal(signal.SIGTERM)
                assert watch.wait(60) == 0
            finally:
                watch.kill()

    assert printed[0]["label"] == "source_lost" and printed[1]["label"] in ("fire", "smoke")
    assert printed[0]["start_s"] < printed[1]["start_s"]
    (fire,) = EventStore(home / "events", Settings()).find(severity="critical")
    assert fire.source == f"http://{camera.place}" and fire.clip and fire.picture
    assert next(each for each in webhook.received if "fire" in each["title"])["attachments"]
    said = [(tmp_path / "log").read_bytes(), (home / "events" / "events.sqlite").read_bytes()]
    assert not any(
        b"s3cret" in text for text in [*said, repr([printed, webhook.received]).encode()]
    )


def test_a_file_is_played_and_its_threat_is_kept_with_sound(engine, tmp_path, signal_handlers):
    path = save(tmp_path / "hall.wav", np.r_[noise(2, 0.001), read_sound(THREAT)])
    printed = lines(run("watch", path, "--json"))
    (threat,) = [event for event in printed if event["severity"] == "critical"]
    assert (threat["label"], threat["source"]) == ("violence", "hall.wav") and threat["start_s"] > 1
    (stored,) = engine.events.find(text="hall.wav", severity="critical")
    assert engine.check_violence(stored.clip).violent


def test_a_wrong_source_or_profile_is_refused_before_watching():
    for arguments, words in [
        (["nothing.mp4"], "is no file"),
        ([THREAT, "--profile", "x"], "No profile"),
    ]:
        done = run("watch", *arguments)
        assert done.exit_code == 1 and words in done.stderr
