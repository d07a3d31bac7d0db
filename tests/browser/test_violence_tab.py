import json
import shutil

import numpy as np
from playwright.sync_api import expect

from core.media.sound import read_sound
from core.media.stream import RATE
from tests.media import HARMLESS, THREAT, grey_frames, save


def upload(page, path):
    page.locator("#violence-upload input[type=file]").set_input_files(path)
    return page.locator("#violence-result")


def test_an_upload_and_a_recording_each_get_their_verdict(visit, tmp_path):
    spoken = save(
        tmp_path / "microphone.wav", np.pad(read_sound(THREAT), (RATE, 9 * RATE)), rate=48000
    )
    page = visit(microphone=spoken)
    video = save(tmp_path / "a.mp4", read_sound(HARMLESS), "aac", frames=grey_frames(20))
    result = upload(page, video)
    expect(result.locator("h2")).to_have_text("Not violent")
    expect(result).to_contain_text("killed me")

    recorder = page.locator("#violence-microphone")
    recorder.get_by_role("button", name="Record", exact=True).click()
    page.wait_for_timeout(8500)
    recorder.get_by_role("button", name="Stop", exact=True).click()
    expect(result.locator("h2")).to_have_text("Violent")
    expect(result.locator("mark")).to_contain_text("break both")


def test_an_example_can_be_played_decided_again_and_downloaded(visit):
    page = visit()
    page.get_by_role("button", name="Plea amid talk").click()
    result = page.locator("#violence-result")
    expect(result.locator("h2")).to_have_text("Violent")
    result.locator(".timeline button.alarm").last.click()
    page.wait_for_function("document.querySelector('.result audio').currentTime > 6")

    page.get_by_label("number input for Threshold").fill("0.9")
    expect(result.locator(".timeline b")).to_have_attribute("style", "bottom:90.0%")
    with page.expect_download() as download:
        result.get_by_text("Download JSON").click()
    saved = json.loads(download.value.path().read_text())
    assert (saved["file"], saved["threshold"]) == ("plea-amid-talk.ogg", 0.9)


def test_a_soundless_file_gets_its_cause_and_no_verdict(visit, tmp_path):
    result = upload(visit(), save(tmp_path / "lobby.mp4", frames=grey_frames(5)))
    expect(result).to_contain_text("lobby.mp4 has no sound track")
    expect(result.locator(".bars")).to_have_count(0)


def test_the_result_fits_a_phone(visit, tmp_path):
    page = visit(viewport={"width": 360, "height": 740})
    upload(page, shutil.copy(THREAT, tmp_path / f"{'long' * 30}.ogg")).locator("mark").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_incidents_are_listed_and_the_sensitivity_says_what_it_costs(visit):
    page = visit()
    page.get_by_role("button", name="Plea amid talk").click()
    result = page.locator("#violence-result")
    expect(result.get_by_role("cell", name="a threat or a plea")).to_be_visible()

    high = page.locator("#violence-sensitivity").get_by_text("High: catches")
    expect(high).to_contain_text("false alerts an hour")
    high.click()
    expect(result.locator(".timeline b")).to_have_attribute("style", "bottom:20.0%")
