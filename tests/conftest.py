import os
import signal

import pytest
from hypothesis import settings

from core import Engine
from core.settings import Settings
from tests.media import DATA
from tests.servers import Webhook

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """An empty home and default settings. Only the converted networks are the user's."""
    models = Settings().home / "models"
    models.mkdir(parents=True, exist_ok=True)
    folder = tmp_path_factory.mktemp("home")
    (folder / "models").symlink_to(models)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("HEARSIGHT_")]:
            patch.delenv(name)
        patch.setenv("HEARSIGHT_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def engine(home):
    return Engine()


@pytest.fixture
def fresh(engine, tmp_path):
    """An engine that has stored nothing."""
    return engine.storing_in(tmp_path / "home")


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the labelled data in ../shared/data")
    return DATA


@pytest.fixture
def signal_handlers():
    """Puts back those that `hearsight watch` replaces."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)
