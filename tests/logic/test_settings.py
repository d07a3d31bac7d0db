import pytest

from core import InputError
from core.settings import Settings


def test_the_environment_overrides_defaults(monkeypatch):
    monkeypatch.setenv("HEARSIGHT_VIOLENCE_THRESHOLD", "0.7")
    monkeypatch.setenv("CPU_CORES", "3")
    assert (Settings().violence_threshold, Settings().threads) == (0.7, 3)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("violence_threshold", 2, "less than 1"),
        ("google_endpoint", "http://example.invalid/speech", "HTTPS"),
        ("checkpoints", "no/such/folder", "not a folder"),
    ],
)
def test_a_bad_setting_is_named(name, value, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        Settings(**{name: value})
