from tests.commands import lines, run
from tests.media import HARMLESS, THREAT


def test_json_is_the_engines_result_and_a_bad_file_stops_nothing(engine, tmp_path):
    (tmp_path / "empty.wav").touch()
    done = run("violence", tmp_path / "empty.wav", THREAT, "--json")
    refused, result = lines(done)
    assert done.exit_code == 1
    assert "is empty" in refused["error"] and "violent" not in refused
    assert result == {"file": str(THREAT), **engine.check_violence(THREAT).to_dict()}


def test_plain_output_gives_the_verdict_and_the_transcript():
    done = run("violence", HARMLESS)
    assert done.exit_code == 0
    assert ": not violent (" in done.stdout and "Transcript: That hill" in done.stdout


def test_models_are_listed_with_their_state(engine):
    engine.load()
    states = {row["name"]: row["state"] for row in lines(run("models", "--json", "--all"))}
    assert states["Transcriber"] == "ready" and "HuBERT" in states


def test_a_folder_without_classes_is_explained(tmp_path):
    done = run("train", "violence", "--data", tmp_path)
    assert done.exit_code == 1 and "needs a `violent` and a `non_violent` folder" in done.stderr
