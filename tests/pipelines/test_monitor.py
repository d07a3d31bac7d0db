import av
import numpy as np
import pytest
from skimage import data as pictures

from core import InputError
from core.features.spectra import level
from core.media.pictures import read_photo
from core.media.sound import read_sound
from core.media.stream import RATE
from core.monitor.result import Overlays
from core.training.clips import listed_clips
from tests.commands import lines, run
from tests.media import TABLE, grey_frames, noise, save, tone


@pytest.fixture(scope="module")
def table(engine):
    return engine.monitor(TABLE)


def test_a_video_gives_tracks_tags_and_words(table):
    (person,) = [track for track in table.tracks if track.label == "person"]
    assert person.start_s < 0.3 and person.end_s == pytest.approx(4, abs=0.5)
    assert "cup" in {track.label for track in table.tracks}
    assert "alarm" in table.timeline[3].heard.label and table.timeline[10].heard.label == "speech"
    assert "coffee is ready" in table.transcript
    assert {"detection", "optical flow", "sound events", "sound tags"} < set(table.seconds)


@pytest.mark.parametrize("preset", ["basic", "standard", "advanced"])
def test_every_preset_finds_the_cup_in_a_photo(engine, cup, preset):
    result = engine.monitor(cup, preset=preset)
    assert "cup" in {track.label for track in result.tracks}
    assert [moment.heard for moment in result.timeline] == [None]


@pytest.mark.parametrize(("sound_s", "video_s"), [(13, 4), (3, 12), (2, 0)])
def test_sound_lines_up_with_frames_whichever_ends_first(engine, tmp_path, sound_s, video_s):
    samples = np.pad(tone(0.2, 3000), (int(1.5 * RATE), sound_s * RATE))[: sound_s * RATE]
    timeline = engine.monitor(
        save(tmp_path / "a.mkv", samples, "flac", frames=grey_frames(video_s * 5))
    ).timeline
    assert [int(moment.time_s * 2) for moment in timeline] == list(range(2 * max(sound_s, video_s)))
    assert sum(moment.seen is not None for moment in timeline) == 2 * video_s
    heard = [moment for moment in timeline if moment.heard]
    loudest = max(heard, key=lambda moment: moment.heard.loudness_db)
    assert (len(heard), loudest.time_s) == (2 * sound_s, pytest.approx(1.6, abs=0.11))
    assert loudest.heard.centroid_hz == pytest.approx(3000, rel=0.05)


@pytest.mark.parametrize("hiss", [0, 0.0005])
def test_a_quiet_room_is_nothing(engine, tmp_path, hiss):
    path = save(tmp_path / "a.wav", noise(6, hiss))
    assert max(engine.tag_sounds(path).values()) < 0.5
    assert {moment.heard.label for moment in engine.monitor(path).timeline} == {"nothing"}


def test_every_esc50_label_has_a_tag_of_its_own(engine, data):
    labels = {clip.label for clip in listed_clips(data, "sounds", "test", "source == 'esc50'")}
    assert len(labels) == 50 and labels < set(engine.tag_sounds(TABLE))


@pytest.mark.parametrize("preset", ["standard", "advanced"])
def test_two_sounds_at_once_mostly_both_reach_the_top_five(engine, data, tmp_path, preset):
    clips, found = listed_clips(data, "sounds", "test", "source == 'esc50'"), []
    for pair in np.random.default_rng(0).choice(clips, (15, 2)):
        both = sum(level(read_sound(clip.path)[: 4 * RATE]) for clip in pair)
        top = list(engine.tag_sounds(save(tmp_path / "a.wav", both / 2), preset=preset))[:5]
        found += [clip.label in top for clip in pair]
    assert np.mean(found) > 0.5


def test_the_annotated_video_is_h264_with_its_sound(engine, table, tmp_path):
    engine.render(
        TABLE, table, tmp_path / "out.mp4", overlays=Overlays(flow=True, blur_people=True)
    )
    with av.open(tmp_path / "out.mp4") as video:
        assert [stream.codec_context.name for stream in video.streams] == ["h264", "aac"]
        assert video.streams.video[0].frames == 120
    assert (
        np.corrcoef(read_sound(TABLE)[:99_000], read_sound(tmp_path / "out.mp4")[:99_000])[0, 1]
        > 0.9
    )


def test_a_mask_covers_the_object_and_not_its_whole_box(engine, cup, tmp_path):
    result = engine.monitor(cup)
    track = next(track for track in result.tracks if track.label == "cup")
    only_cup = type(result)(**vars(result) | {"tracks": (track,)})
    engine.render(cup, only_cup, tmp_path / "out.png", overlays=Overlays(False, False, masks=True))
    tinted = (read_photo(tmp_path / "out.png", longest=999) != pictures.coffee()).any(axis=2)
    left, top, right, bottom = track.boxes[0]
    assert 0.5 < tinted.mean() / ((right - left) * (bottom - top)) < 0.92


def test_rendering_never_replaces_the_original(engine, cup):
    with pytest.raises(InputError, match="would replace"):
        engine.render(cup, engine.monitor(cup), cup)


def test_the_command_prints_the_same_tracks_and_writes_a_copy(table, tmp_path):
    (printed,) = lines(
        run("monitor", TABLE, "--json", "--annotate", tmp_path, "--draw", "blur-people")
    )
    assert printed["tracks"] == table.to_dict()["tracks"]
    assert [file.name for file in tmp_path.iterdir()] == ["table.mp4.annotated.mp4"]
