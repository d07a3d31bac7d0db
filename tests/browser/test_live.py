import re

import numpy as np
import pytest
from playwright.sync_api import expect

from core.media.pictures import read_photo
from core.media.sound import read_sound
from core.media.writing import jpeg
from core.training.clips import listed_clips
from tests.browser.tabs import open_tab
from tests.media import FOREST, THREAT, filmed, frames_of, noise, save


@pytest.fixture
def threat(tmp_path):
    return save(tmp_path / "a.wav", np.r_[noise(1, 0.001), read_sound(THREAT)], rate=48_000)


def camera_file(folder, frames):
    (folder / "a.mjpeg").write_bytes(b"".join(map(jpeg, frames)))
    return folder / "a.mjpeg"


def go_live(page, name, devices=None):
    open_tab(page, name)
    if devices:
        page.get_by_role("combobox", name="Devices").click()
        page.get_by_role("option", name=devices).click()
    page.locator(f"#{name.lower()}-go").click()
    return page.locator(f"#{name.lower()}-live")


def test_a_live_alert_gains_the_words_that_follow_and_stays_until_dismissed(visit, data, tmp_path):
    scream = listed_clips(data, "effects", "train", "file.str.contains('noise_of_life_012')")[0]
    parts = noise(2, 0.001), read_sound(scream.path), noise(4, 0.001), read_sound(THREAT)
    page = visit(microphone=save(tmp_path / "a.wav", np.concatenate(parts), rate=48_000))
    pane = go_live(page, "Violence")
    expect(page.locator("#alert")).to_contain_text("screaming")
    expect(page.locator("#alert")).to_contain_text("break both")
    expect(pane.locator("mark").first).to_be_visible()
    pane.get_by_role("button", name="Stop").click()
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#alert")).to_have_count(0)
    expect(page.locator("#violence-result")).to_be_visible()


def test_the_scene_is_named_from_the_camera_alone(visit, tmp_path):
    page = visit(camera=camera_file(tmp_path, filmed(read_photo(FOREST, longest=640), 2)))
    pane = go_live(page, "Scene", "Camera only")
    expect(pane.locator("h2")).to_have_text("Forest")
    expect(pane).to_contain_text("No usable sound.")


def test_the_live_monitor_alerts_on_a_fire_and_keeps_it_when_the_page_closes(
    visit, data, threat, tmp_path
):
    flames = frames_of(data / "videos" / "hazard" / "fire_fireplace.mp4", 3, fps=15)
    page = visit(camera=camera_file(tmp_path, flames), microphone=threat)
    pane = go_live(page, "Monitor")
    expect(page.locator("#alert")).to_be_visible()
    expect(pane.locator("table")).to_contain_text("fire")
    for part in (".live > img", ".waveform", ".spectrogram", ".trend", ".bars"):
        expect(pane.locator(part)).to_be_visible()
    expect(pane.locator(".load")).to_contain_text(re.compile(r"frames a second.*none dropped"))
    page.reload()
    open_tab(page, "Monitor")
    row = page.locator("#event-log tr", has_text="live page").filter(has_text="fire")
    row.click()
    page.wait_for_function("document.querySelector('#event-evidence video')?.currentTime > 0")


def test_the_microphone_alone_works_and_a_button_tests_the_alert(visit, tmp_path):
    page = visit(microphone=save(tmp_path / "a.wav", noise(5, 0.001), rate=48_000))
    pane = go_live(page, "Monitor", "Microphone only")
    expect(pane.locator("h2")).to_have_text("No alert")
    pane.get_by_role("button", name="Test alert").click()
    expect(page.locator("#alert")).to_contain_text("only a test")


def test_a_dead_microphone_is_not_shown_as_calm(visit, tmp_path):
    page = visit(microphone=save(tmp_path / "a.wav", noise(5, 0), rate=48_000))
    pane = go_live(page, "Monitor", "Microphone only")
    expect(pane.get_by_role("heading", name="Not fully watched")).to_be_visible()
    expect(pane.locator(".verdict")).to_contain_text("The sound is silent")


def test_a_refused_permission_is_explained(visit):
    expect(go_live(visit(allowed=False), "Monitor")).to_contain_text("Permission was refused")
