"""YOLOv8, AST and HuBERT, on their real architectures built small and untrained."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from skimage import data as pictures

from core import Engine
from core.features.spectra import level
from core.media.sound import read_sound
from core.models.catalogue import HubModel
from core.models.checkpoints import Head
from core.models.detectors import Yolo
from core.models.members import Ast, Embedder, load_member
from core.perception.sound.tags import TAGGER, ensemble_checkpoint
from core.settings import Settings
from tests.media import TABLE, THREAT

SMALL = {
    "hidden_size": 32,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "num_hidden_layers": 4,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("members")
    torch.manual_seed(0)
    names = {index: f"Class {index}" for index in range(526)} | {526: "Fire alarm"}
    ast = transformers.ASTForAudioClassification(transformers.ASTConfig(**SMALL, id2label=names))
    ast.save_pretrained(folder / "ast")
    hubert = transformers.HubertModel(transformers.HubertConfig(**SMALL, conv_dim=[16] * 7))
    hubert.save_pretrained(folder / "hubert")

    from core.models.graphs.detectors import ultralytics_tasks

    yolo = ultralytics_tasks().DetectionModel("yolov8n.yaml", verbose=False)
    # Every cell of the coarsest grid now claims a dog that reaches one cell each way.
    head = yolo.model[-1]
    with torch.no_grad():
        head.cv3[2][-1].bias[16] = 2
        head.cv2[2][-1].bias.view(4, 16)[:, 1] = 30
    (folder / "yolo").mkdir()
    torch.save({"model": yolo}, folder / "yolo" / "yolov8n.pt")
    return folder


@pytest.fixture(scope="module")
def joined(folder, home):
    """Shares the real networks, and keeps these conversions out of the user's cache."""
    before = set((home / "models").iterdir())
    yield Engine(Settings(members=folder))
    for made in set((home / "models").iterdir()) - before:
        if made.name.startswith(("detectors.Yolo", "sound_members.Ast")):
            shutil.rmtree(made)


def test_yolo_boxes_come_back_in_the_pictures_own_frame(joined):
    threads = torch.get_num_threads()
    found = Yolo(load_member(joined.runtime, "yolo")).detect(pictures.coffee()[:300], least=0.5)
    assert set(found.class_id) == {16}
    assert np.median(found.xyxy[:, 2] - found.xyxy[:, 0]) == pytest.approx(64 / 640, abs=0.01)
    assert (found.xyxy[:, 3] - found.xyxy[:, 1]).max() == pytest.approx(64 / 320, abs=0.01)
    assert (torch.get_num_threads(), Image.open.__module__) == (threads, "PIL.Image")


def test_members_join_the_result(joined, tmp_path):
    Image.fromarray(pictures.coffee()).save(tmp_path / "cup.png")
    result = joined.monitor(tmp_path / "cup.png")
    assert {"dog", "cup"} <= {track.label for track in result.tracks}
    assert result.missing_models == () and result.models[0].startswith("local/yolo")


def test_ast_joins_the_papers_presets_only_and_under_our_labels(joined, engine):
    alone = engine.tag_sounds(THREAT)
    assert joined.tag_sounds(THREAT) == alone
    basic = joined.tag_sounds(THREAT, preset="basic")
    assert basic.keys() == alone.keys() and basic["fire_alarm"] > 0.3 > alone["fire_alarm"]
    assert all(basic[tag] >= alone[tag] for tag in alone)


def test_ast_answers_as_transformers_does(joined, folder):
    samples = level(read_sound(THREAT))
    bank = transformers.ASTFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt")
    expected = transformers.ASTForAudioClassification.from_pretrained(folder / "ast")(**bank).logits
    classes, _ = Ast(load_member(joined.runtime, "ast")).classify(samples)
    assert list(classes.values()) == pytest.approx(expected.sigmoid()[0].detach().numpy(), abs=0.01)


def test_a_projection_for_more_members_adds_tags_and_removes_none(joined, folder, tmp_path):
    hubert = Embedder(load_member(joined.runtime, "hubert")).embed(read_sound(THREAT)[:48_000])
    assert hubert.means.shape == (6, 3, 32)
    labels = Head.load(joined.runtime.checkpoint(TAGGER)).labels
    width = 2 * (7 * 512 + 3 * 768 + 32 + 3 * 32)
    layer = np.zeros((width, len(labels))), np.where(np.array(labels) == "frog", 99.0, -99)
    always_frog = Head(labels, np.zeros(width), np.ones(width), (layer,))
    always_frog.save(tmp_path / ensemble_checkpoint(["wav2vec2", "ast", "hubert"]))
    engine = Engine(Settings(members=folder, checkpoints=tmp_path))
    tags = engine.tag_sounds(THREAT, preset="advanced")
    assert tags["frog"] > 0.99 and tags["speech"] > 0.9


def test_a_member_that_cannot_load_costs_one_attempt_and_one_notice(tmp_path, monkeypatch, caplog):
    asked = []
    monkeypatch.setattr(HubModel, "is_reachable", lambda model: asked.append(model.name))
    monkeypatch.setattr(HubModel, "is_downloaded", lambda model: "ast-" not in model.name)
    (tmp_path / "yolo").mkdir()
    (tmp_path / "yolo" / "yolov8n.pt").write_bytes(b"not weights")
    engine = Engine(Settings(members=tmp_path))
    engine.tag_sounds(THREAT, preset="basic")
    result = engine.monitor(TABLE, preset="basic")
    assert (
        result.missing_models == ("YOLOv8", "AST") and sum("YOLO" in n for n in result.notices) == 1
    )
    assert "person" in {track.label for track in result.tracks}
    assert len(asked) == 1 and caplog.text.count("Going on without") == 2
