import csv
import json
import shutil

import psutil
import pytest

from core import InputError
from core.archive.scan import scan
from tests.commands import run
from tests.media import FOREST, HARMLESS, THREAT


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "calls"
    (folder / "2026").mkdir(parents=True)
    for index in range(6):
        shutil.copy(HARMLESS, folder / f"call {index}.ogg")
    shutil.copy(THREAT, folder / "2026" / "<b>z\u00e9.ogg")
    (folder / "=broken.wav").write_bytes(b"RIFF" + bytes(99))
    return folder


def rows(out):
    return [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]


def test_a_scan_puts_the_most_urgent_first_and_lists_what_it_could_not_read(archive):
    done = run("scan", archive, "--out", archive / "out")
    assert done.exit_code == 0 and "Not analysed: =broken.wav" in done.stdout
    table = list(csv.DictReader((archive / "out" / "results.csv").open(encoding="utf-8-sig")))
    assert [row["urgency"] for row in table] == ["critical", "unreadable", *["clear"] * 6]
    assert table[1]["file"] == "'=broken.wav"
    page = (archive / "out" / "report.html").read_text()
    assert page.index("&lt;b&gt;z\u00e9.ogg") < page.index("call 0.ogg") and "src=" not in page


def test_an_interrupted_scan_resumes_and_redoes_only_what_changed(engine, archive, tmp_path):
    out, analysed = tmp_path / "out", []

    def noted(rows, done, total):
        for row in rows:
            analysed.append(row["file"].rpartition("/")[2])
            yield row
            if len(analysed) == 4:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scan(engine, archive, out, ["violence"], track=noted)
    assert "4 not scanned yet" in (out / "report.html").read_text()
    with (out / "results.jsonl").open("a") as file:
        file.write('{"format": 1, "file": "cut sh')
    shutil.copy(THREAT, archive / "call 0.ogg")
    scan(engine, archive, out, ["violence"], track=noted)
    assert analysed[4:] == ["=broken.wav", *(f"call {index}.ogg" for index in (0, 2, 3, 4, 5))]
    assert len(rows(out)) == 8 and sum(row.get("violent", False) for row in rows(out)) == 2


def test_a_scan_runs_every_analysis_and_overwrites_no_stranger(engine, tmp_path):
    shutil.copy(FOREST, tmp_path)
    found = scan(engine, tmp_path, tmp_path / "out", ["scene", "monitor"])
    assert {line.verdict for line in found} == {"forest", "no alert"}
    (tmp_path / "out" / "results.jsonl").write_text("my notes")
    with pytest.raises(InputError, match="not written by a scan"):
        scan(engine, tmp_path, tmp_path / "out", ["scene"])
    assert (tmp_path / "out" / "results.jsonl").read_text() == "my notes"


def test_ray_loses_and_doubles_no_file_when_a_worker_is_killed(
    engine, archive, tmp_path, monkeypatch
):
    # Its processes then listen on loopback only.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    killed, finished = [], []

    def killing(rows, done, total):
        for row in rows:
            finished.append(row["file"])
            for child in [] if killed else psutil.Process().children(recursive=True):
                if (
                    child.status() != "zombie"
                    and "ray::_run" in " ".join(child.cmdline())
                    and not killed
                ):
                    child.kill()
                    killed.append(child)
            yield row

    scan(engine, archive, tmp_path / "ray", ["violence"], ray="local", track=killing)
    scan(engine, archive, tmp_path / "here", ["violence"])
    assert killed and len(finished) == len(set(finished)) == 8
    for there, here in zip(rows(tmp_path / "ray"), rows(tmp_path / "here"), strict=True):
        assert (there["file"], there.get("violent")) == (here["file"], here.get("violent"))
        assert there.get("probability", 0) == pytest.approx(here.get("probability", 0), abs=0.03)
