"""The API, and what one visitor can reach of another."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2 as httpx
import psutil
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from core.events.event import Event
from gradio_app.visits import Visits, private_cache
from tests.browser.tabs import open_tab
from tests.commands import lines, run
from tests.media import EXAMPLES, FOREST, HARMLESS, TABLE, THREAT
from tests.servers import running_app, wait_for


@pytest.fixture(scope="module")
def shared(engine):
    """The app as others reach it, with one event of the operator's."""
    engine.events.put(Event("fire", "critical", 0, 1, 1, ""), source="the vault", key="vault")
    settings = {
        "HEARSIGHT_SHARED": "1",
        "HEARSIGHT_PASSWORD": "sesame",
        "HEARSIGHT_MAX_STREAMS": "1",
    }
    with running_app(**settings, HEARSIGHT_MAX_GB="0.001") as (address, server):
        yield address
        listening = [
            c.laddr.ip for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"
        ]
    assert listening == ["127.0.0.1"]


def timeless(answer):
    return {key: value for key, value in answer.items() if key not in ("file", "seconds")}


@pytest.mark.parametrize(
    ("name", "path"), [("violence", THREAT), ("scene", FOREST), ("monitor", TABLE)]
)
def test_an_endpoint_returns_what_the_command_prints(address, name, path):
    answer = Client(address, verbose=False).predict(handle_file(path), api_name=f"/{name}")
    assert timeless(answer) == timeless(lines(run(name, path, "--json"))[0])
    assert answer["file"] == path.name


def test_the_endpoints_are_documented_and_take_options(address):
    client = Client(address, verbose=False)
    named = client.view_api(return_format="dict")["named_endpoints"]
    assert set(named) == {"/violence", "/scene", "/monitor"}
    both = client.predict(
        handle_file(FOREST), sound=handle_file(EXAMPLES / "surf.ogg"), api_name="/scene"
    )
    assert all(both["branches"].values())
    with pytest.raises(AppError, match="no mode called"):
        client.predict(handle_file(FOREST), mode="garage", api_name="/monitor")


def test_clients_at_once_each_get_their_own_answer(address, tmp_path):
    def ask(index):
        path = shutil.copy([THREAT, HARMLESS][index % 2], tmp_path / f"{index}.ogg")
        answer = Client(address, verbose=False).predict(handle_file(path), api_name="/violence")
        return answer["file"], answer["violent"], answer["probability"]

    names, verdicts, probabilities = zip(*ThreadPoolExecutor(10).map(ask, range(10)), strict=True)
    assert names == tuple(f"{index}.ogg" for index in range(10))
    assert verdicts == (True, False) * 5 and len(set(probabilities)) == 2


def test_by_default_the_app_contacts_nothing_but_itself(address, contacts):
    Client(address, verbose=False).predict(handle_file(TABLE), api_name="/monitor")
    contacted = set(contacts.read_text().splitlines())
    assert contacted and all("'127.0.0.1'" in place for place in contacted), contacted


def test_an_upload_is_open_to_its_visitor_alone(shared, webhook):
    with httpx.Client(base_url=shared) as owner, httpx.Client(base_url=shared) as other:
        owner.get("config")
        (path,) = owner.post(
            "gradio_api/upload", files={"files": ("a.ogg", THREAT.read_bytes())}
        ).json()
        assert owner.get(f"gradio_api/file={path}").content == THREAT.read_bytes()
        assert other.get(f"gradio_api/file={path}").status_code == 403

        def analyse(client, path):
            file = {"path": path, "meta": {"_type": "gradio.FileData"}}
            return client.post("gradio_api/call/violence", json={"data": [file, None]}).status_code

        assert analyse(owner, path) == 200
        assert {
            analyse(other, each) for each in (path, str(THREAT), f"http://{webhook.place}/a")
        } == {403}
        assert webhook.requests == 0
        large = owner.post("gradio_api/upload", files={"files": ("a.wav", bytes(2_000_000))})
        assert large.status_code == 413


def test_visitors_have_their_own_events_and_the_operator_signs_in(shared, chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        first, second = browser.new_page(), browser.new_page()
        for page in (first, second):
            page.goto(shared)
            open_tab(page, "Monitor")
        first.locator("#monitor-upload input[type=file]").set_input_files(THREAT)
        expect(first.locator("#event-log")).to_contain_text(THREAT.name)
        played = first.locator("#monitor-result audio").get_attribute("src")
        expect(second.locator("#event-log")).to_contain_text("No events")
        (event,) = first.request.get(f"{shared}hearsight/events.json?severity=critical").json()
        for url in (f"hearsight/events/{event['id']}/clip", played):
            assert first.request.get(shared + url).ok and not second.request.get(shared + url).ok

        for password, shown in (("guess", "not the operator"), ("sesame", "the vault")):
            assert "vault" not in second.request.get(f"{shared}hearsight/events.csv").text()
            second.get_by_label("Operator's password").fill(password)
            second.keyboard.press("Enter")
            expect(second.get_by_text(shown)).to_be_visible()
        assert "vault" not in first.request.get(f"{shared}hearsight/events.csv").text()


@pytest.mark.parametrize(
    "headers",
    [{"Host": "tunnel.example"}, {"X-Forwarded-For": "a"}, {"Origin": "http://other.example"}],
)
def test_reaching_a_local_app_by_another_name_shows_no_events(shared, address, headers):
    assert "the vault" in httpx.get(f"{address}hearsight/events.json").text
    assert httpx.get(f"{address}hearsight/events.json", headers=headers).json() == []


def test_live_streams_are_limited_and_freed_when_closed(shared):
    url = f"{shared.replace('http', 'ws')}hearsight/live"

    def start(socket):
        socket.send(json.dumps({"analysis": "violence"}))
        return json.loads(socket.recv())

    def is_free():
        with connect(url) as socket:
            return "error" not in start(socket)

    with connect(url) as first:
        assert "error" not in start(first)
        with connect(url) as second:
            assert "which is the limit" in json.loads(second.recv())["error"]
    wait_for(is_free)
    with pytest.raises(InvalidStatus), connect(url, origin="http://other.example"):
        pass


def test_what_a_visitor_brought_or_taught_is_deleted_after_the_visit(engine, tmp_path):
    (tmp_path / "hearsight-app-crashed").mkdir()
    (tmp_path / "hearsight-app-crashed" / ".lock").touch()
    with private_cache(str(tmp_path)) as cache:
        visits = Visits(engine, cache, shared=True)
        (cache / "same").mkdir()
        upload = str(shutil.copy(FOREST, cache / "same"))
        with visits.visiting("stays", has_cookie=True) as stays:
            with visits.visiting("leaves", has_cookie=True) as leaves:
                leaves.uploads, stays.uploads = {upload}, {upload}
                leaves.engine.teach_scene("den", upload)
                assert stays.engine.taught_scenes() == engine.taught_scenes() == ()
            visits.sweep(0)
            assert not leaves.folder.exists() and Path(upload).exists()
        visits.sweep(0)
        assert [file.name for file in cache.iterdir()] == [".lock"]
    assert list(tmp_path.iterdir()) == []
