import shutil

from playwright.sync_api import expect

from tests.browser.tabs import open_tab
from tests.media import TABLE, noise, save


def test_an_uploaded_video_is_annotated_and_plays_with_sound(visit):
    page = visit()
    result = open_tab(page, "Monitor")
    page.locator("#monitor-upload input[type=file]").set_input_files(TABLE)
    video = result.locator("video")
    video.evaluate("video => video.play()", timeout=120_000)
    page.wait_for_function("document.querySelector('#monitor-result video').currentTime > 1")
    assert video.evaluate("video => [video.videoWidth, video.webkitAudioDecodedByteCount > 0]") == [
        480,
        True,
    ]
    expect(result).to_contain_text("coffee is ready")
    expect(result.locator(".spectrogram")).to_have_count(2)
    expect(result.locator(".lane")).to_have_count(5)

    drawn = video.get_attribute("src")
    page.get_by_text("Preset and drawing").click()
    page.get_by_label("Blur people").check()
    expect(video).not_to_have_attribute("src", drawn)


def test_a_long_analysis_shows_progress_and_can_be_cancelled(visit):
    page = visit()
    result = open_tab(page, "Monitor")
    page.get_by_text("Preset and drawing").click()
    page.get_by_label("advanced").check()
    page.get_by_role("button", name="Kitchen timer").click()
    expect(page.get_by_text("Analysing 0:0").first).to_be_attached()
    page.get_by_role("button", name="Cancel").click()
    expect(result).to_contain_text("Cancelled.")


def test_a_drawn_zone_raises_an_event_that_can_be_played_marked_and_exported(visit, tmp_path):
    page = visit(viewport={"width": 1280, "height": 1400})
    result = open_tab(page, "Monitor")
    page.locator("#monitor-upload input[type=file]").set_input_files(
        shutil.copy(TABLE, tmp_path / "=door.mp4")
    )
    expect(result.locator("video")).to_be_visible()
    page.get_by_role("button", name="Zones").first.click()
    page.get_by_label("keep-out", exact=True).check()
    box = page.locator("#zone-picture img").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 9, box["y"] + box["height"] + 9)
    page.mouse.up()
    page.get_by_role("button", name="Apply the zones").click()
    expect(result.locator("h2")).to_contain_text("ntrusion")
    expect(result.locator(".trend button.warning").first).to_be_visible()

    page.get_by_label("Search").fill("keep-out")
    expect(page.locator("#event-log [data-event]")).to_have_count(1)
    expect(page.locator("#event-log")).to_contain_text("deleted after 30 days")
    page.locator("#event-log [data-event]").click()
    page.wait_for_function("document.querySelector('#event-evidence video')?.currentTime > 0")
    page.get_by_label("false", exact=True).check()
    expect(page.locator("#event-log [data-event]")).to_contain_text("false")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert "door.mp4,intrusion,warning" in download.value.path().read_text()


def test_a_button_learns_normal_and_the_profile_is_used(visit, tmp_path):
    page = visit()
    result = open_tab(page, "Monitor")
    page.get_by_role("button", name="Learn what is normal").click()
    page.locator("#monitor-lessons input[type=file]").set_input_files(
        save(tmp_path / "a.wav", noise(20))
    )
    expect(page.locator("#monitor-lessons")).to_contain_text("KB")
    page.get_by_label("Name of the room or machine").fill("<i>fan</i>")
    page.get_by_role("button", name="Learn normal").click()
    expect(page.locator("#monitor-message")).to_contain_text("Learned <i>fan</i>")
    page.locator("#monitor-upload input[type=file]").set_input_files(
        save(tmp_path / "b.wav", noise(6, 0))
    )
    expect(result.locator("h2")).to_have_text("Sudden silence")
    page.get_by_role("button", name="Remove the chosen profile").click()
    expect(result.locator("h2")).to_have_text("Could not be cleared")
