"""What release 0.2.0 stored still works. `files/home-1` is its output on the app's examples."""

import shutil

import pytest

from core.archive.scan import scan
from tests.media import FOREST, HARMLESS, ROOT, TABLE, THREAT


@pytest.fixture
def upgraded(engine, tmp_path):
    return engine.storing_in(
        shutil.copytree(ROOT / "tests" / "files" / "home-1", tmp_path / "home")
    )


def test_the_event_log_opens_with_its_evidence_and_gains_no_copies(upgraded):
    (threat,) = upgraded.events.find(severity="critical")
    assert upgraded.events.mark(threat.id, mark="confirmed", keep=True).label == "violence"
    assert upgraded.check_violence(threat.clip).violent
    assert threat.id in [event.id for event in upgraded.keep(THREAT, upgraded.monitor(THREAT))]


def test_a_profile_scores_as_it_did(upgraded):
    assert [profile.name for profile in upgraded.profiles()] == ["kitchen"]
    result = upgraded.monitor(TABLE.with_name("walk.mp4"), normal="kitchen")
    then = {"pixels": 0.588, "autoencoder": 0.321, "motion": 0.009, "picture_embedding": 0.744}
    then |= {"audio": 0.159, "sound_embedding": 0.358, "known_events": 0.023}
    assert result.timeline[4].methods == pytest.approx(then, abs=0.05)


def test_a_taught_place_is_recognised(upgraded):
    assert upgraded.classify_scene(FOREST).label == "my path"


def test_a_scan_goes_on_beside_its_earlier_results(upgraded, tmp_path):
    (folder := tmp_path / "calls").mkdir()
    shutil.copy(HARMLESS, folder / "new.ogg")
    found = scan(upgraded, folder, tmp_path / "home", ["violence"])
    assert [line.urgency for line in found] == ["clear"] * 4
