"""Hearsight installed outside the checkout. It borrows this environment's dependencies."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib import metadata

import pytest
from gradio_client import Client, handle_file
from packaging.requirements import Requirement

from tests.media import ROOT
from tests.servers import running_app


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "core.compression=0"
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        call("git", *author, *step, cwd=folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_app_runs_all_three_analyses_on_its_examples(repository, tmp_path, origin):
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    pip, source = (sys.executable, "-m", "pip", "-q"), f"git+{repository.as_uri()}"
    offline = "--no-deps", "--no-index", "--no-build-isolation"
    if origin == "wheel":
        call(*pip, "wheel", *offline, "--wheel-dir", tmp_path, repository)
        (source,) = tmp_path.glob("*.whl")
    call(*pip, "install", *offline, "--ignore-installed", "--prefix", tmp_path / "env", source)
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, examples = tmp_path / "env" / "bin" / "python", packages / "gradio_app" / "examples"
    where = call(python, "-c", "import checkpoints; print(checkpoints.__file__)", cwd=tmp_path)
    assert where.startswith(str(packages))

    with running_app([python, python.with_name("hearsight-app")], cwd=tmp_path) as (address, _):
        client = Client(address, verbose=False)
        violence, scene, monitor = (
            client.predict(handle_file(examples / file), api_name=f"/{name}")
            for name, file in [
                ("violence", "calm-threat.ogg"),
                ("scene", "path.jpg"),
                ("monitor", "table.mp4"),
            ]
        )
    assert violence["violent"] and scene["label"] == "forest" and monitor["tracks"]
    printed = call(
        python,
        python.with_name("hearsight"),
        "scene",
        examples / "path.jpg",
        "--json",
        cwd=tmp_path,
    )
    assert json.loads(printed)["label"] == "forest"


def test_the_repository_is_a_valid_space(repository):
    header = dict(
        re.findall(r"^(\w+): \"?(.*?)\"?$", (ROOT / "README.md").read_text().split("---")[1], re.M)
    )
    needed = [Requirement(line) for line in (ROOT / "requirements.txt").read_text().splitlines()]
    (gradio,) = [each.specifier for each in needed if each.name == "gradio"]
    python = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    assert header["sdk"] == "gradio" and (ROOT / header["app_file"]).exists()
    assert header["sdk_version"] in gradio and metadata.version("gradio") in gradio
    assert header["python_version"] in Requirement(f"python{python}").specifier
    files = call("git", "ls-files", cwd=repository).splitlines()
    assert max((repository / name).stat().st_size for name in files) < 10_000_000
