from playwright.sync_api import expect

from tests.browser.tabs import open_tab
from tests.media import TABLE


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
    page.get_by_label("Blur people").check()
    expect(video).not_to_have_attribute("src", drawn)


def test_a_long_analysis_shows_progress_and_can_be_cancelled(visit):
    page = visit()
    result = open_tab(page, "Monitor")
    page.get_by_label("advanced").check()
    page.get_by_role("button", name="Example", exact=True).click()
    expect(page.get_by_text("Analysing 0:0").first).to_be_attached()
    page.get_by_role("button", name="Cancel").click()
    expect(result).to_contain_text("Cancelled.")
