from playwright.sync_api import expect

from core.media.sound import read_sound
from tests.browser.tabs import open_tab
from tests.media import EXAMPLES, FOREST, save


def test_a_photo_with_a_sound_shows_both_senses_and_their_fusion(visit):
    page = visit()
    result = open_tab(page, "Scene")
    page.locator("#scene-upload input[type=file]").set_input_files([FOREST, EXAMPLES / "surf.ogg"])
    expect(result.locator(".bars")).to_have_count(3)
    expect(result.locator(".notice")).to_contain_text("The picture suggests forest, but the sound")
    expect(result.locator(".frames img")).to_have_count(1)
    expect(result.locator(".spectrogram img")).to_be_visible()


def test_a_webcam_recording_keeps_its_sound(visit, tmp_path):
    camera = tmp_path / "camera.mjpeg"
    camera.write_bytes(FOREST.read_bytes() * 3)
    page = visit(
        camera=camera, microphone=save(tmp_path / "a.wav", read_sound(EXAMPLES / "surf.ogg"))
    )
    result = open_tab(page, "Scene")
    page.get_by_role("button", name="Record \u25bc").click()
    webcam = page.locator("#scene-webcam")
    webcam.get_by_text("Click to Access Webcam").click()
    webcam.get_by_role("button", name="start recording").click()
    page.wait_for_timeout(3000)
    webcam.get_by_role("button", name="start recording").click()
    expect(result.locator("h2")).to_have_text("Forest")
    expect(result.locator(".bars")).to_have_count(3)


def test_a_place_is_taught_recognised_and_removed(visit):
    name = "<img src=x> {{7}} ${8} wood"
    page = visit()
    result = open_tab(page, "Scene")
    page.get_by_role("button", name="Photo", exact=True).click()
    expect(result.locator("h2")).to_have_text("Forest")

    page.get_by_role("button", name="Teach it a place").click()
    page.locator("#scene-lessons input[type=file]").set_input_files(FOREST)
    expect(page.locator("#scene-lessons .file-preview")).to_be_visible()
    # Last, as Gradio loses what is typed in the instant in which an accordion opens.
    page.get_by_label("Name of the place").fill(name)
    page.get_by_role("button", name="Teach", exact=True).click()
    expect(result.locator("h2")).to_have_text(name)

    page.locator("#scene-places").get_by_role("checkbox").check()
    page.get_by_role("button", name="Remove the ticked places").click()
    expect(result.locator("h2")).to_have_text("Forest")
