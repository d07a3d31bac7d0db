"""Fine-tuning the classifier of threats and calls for help, and measuring its thresholds."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from peft import LoraConfig, inject_adapter_in_model
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from core.models.catalogue import MPNET
from core.models.checkpoints import read_checkpoint, write_checkpoint
from core.models.graphs.language import ThreatClassifier
from core.models.threat_classifier import spoken_form, tokenize
from core.training.fitting import DEVICE, mixed_precision
from core.training.texts import TALK, WRITTEN, WordErrors

log = logging.getLogger(__name__)
OUTPUTS = ["violent", "calls"]
PATIENCE, BATCH, RANK = 1, 24, 16
# What an epoch is made of. The shares stand in for class weights.
SHARES = {"threat": 0.21, "call": 0.14, "written harmless": 0.35, "public harmless": 0.30}
# Per utterance, of which an hour of talk has about 1,000. Threats are harder to tell than calls.
FALSE_ALERTS = (0.6 / 1000, 0.15 / 1000)
_TAIL = 0.001  # The share of harmless talk from which rarer false alerts are extrapolated.
_SUSPECTS = 2000  # How many texts the network reads in a search for false alerts.


def train_language(
    texts: pd.DataFrame,
    path: Path,
    *,
    start: Path | None = None,
    epochs: int = 3,
    epoch_size: int = 14_000,
    max_words: int = 60,
) -> None:
    """From the adapters in `start`, one epoch on short texts does: minutes instead of hours."""
    rng = np.random.default_rng(0)
    model = _adapted_model(start)
    texts = _described(texts[texts.text.str.split().str.len() <= max_words])
    fitted, held_out = texts[~texts.held_out], texts[texts.held_out]
    validation = held_out[held_out.source == WRITTEN]
    errors = WordErrors(fitted.text, rng)
    adapters = [parameter for parameter in model.encoder.parameters() if parameter.requires_grad]
    head = list(model.score.parameters())
    optimiser = torch.optim.AdamW([{"params": adapters}, {"params": head}], weight_decay=0.05)
    steps = epochs * (epoch_size // BATCH + 1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [6e-4, 5e-3], steps, pct_start=0.1)

    best, waited, kept = np.inf, 0, []
    for number in range(1, epochs + 1):
        mistaken = _false_alerts(model, fitted) if start or number > 1 else fitted.index[:0]
        epoch = _epoch(fitted, mistaken, epoch_size, errors, rng)
        for rows in sorted(_batches(epoch), key=lambda _: rng.random()):
            _loss(_logits(model, epoch.iloc[rows]), epoch.iloc[rows]).backward()
            torch.nn.utils.clip_grad_norm_(adapters + head, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        loss = _loss(torch.tensor(_all_logits(model, validation)), validation).item()
        log.info("Language, epoch %d: held-out loss %.4f", number, loss)
        if loss < best:
            best, waited, kept = loss, 0, [each.detach().clone() for each in adapters + head]
        elif (waited := waited + 1) > PATIENCE:
            break
    for parameter, value in zip(adapters + head, kept, strict=True):
        parameter.data = value
    _save(model, *_calibrate(model, held_out, rng), path)


def _adapted_model(start: Path | None) -> ThreatClassifier:
    torch.manual_seed(0)
    model = ThreatClassifier(MPNET.folder())
    adapters = LoraConfig(
        r=RANK,
        lora_alpha=2 * RANK,
        target_modules=r".*layer\.([4-9]|1[01])\..*\b(q|v|dense)",
    )
    inject_adapter_in_model(adapters, model.encoder)
    if start:
        _load(model, start)
    return model.to(DEVICE).eval()  # No dropout: on a CPU its masks cost as much as the arithmetic.


def _described(texts: pd.DataFrame) -> pd.DataFrame:
    """Adds each text's group of `SHARES`, and how much its words alone suggest an emergency."""
    group = np.select(
        [texts.calls, texts.violent, texts.source == WRITTEN],
        ["call", "threat", "written harmless"],
        "public harmless",
    )
    vectoriser = TfidfVectorizer(preprocessor=spoken_form, min_df=2, ngram_range=(1, 2))
    words, fitted = vectoriser.fit_transform(texts.text), ~texts.held_out.to_numpy()
    guesses = [
        LogisticRegression(class_weight="balanced", solver="liblinear")
        .fit(words[fitted], texts[output][fitted])
        .predict_proba(words)[:, 1]
        for output in OUTPUTS
    ]
    return texts.assign(group=group, suspicion=np.max(guesses, axis=0)).reset_index(drop=True)


def _false_alerts(model: ThreatClassifier, texts: pd.DataFrame) -> pd.Index:
    """The talk that the model nearly takes for an emergency. Web comments hide real threats."""
    suspects = texts[texts.label == TALK].nlargest(_SUSPECTS, "suspicion")
    return suspects.index[_all_logits(model, suspects).max(axis=1) > -1]


def _epoch(
    texts: pd.DataFrame, mistaken: pd.Index, size: int, errors: WordErrors, rng: np.random.Generator
) -> pd.DataFrame:
    """Hard texts and small kinds come more often. All classes get the same word errors."""
    is_harmless, is_written = ~texts.violent & ~texts.calls, texts.source == WRITTEN
    kinds = texts.kind.where(is_written, texts.source)
    odds = kinds.map(kinds.value_counts()) ** -0.5
    odds = odds.mask(texts.violent & ~is_written, odds / 8)
    odds = odds.mask(texts.label == TALK, odds * 4)
    hardness = texts.suspicion.where(is_written | (texts.label == TALK), 0.05)
    odds *= np.where(is_harmless, np.where(is_written, 0.3, 0.02) + hardness, 1)
    drawn = []
    for group, part in texts.groupby("group"):
        shares = odds[part.index] / odds[part.index].sum()
        if (is_mistaken := part.index.isin(mistaken)).any():
            shares += is_mistaken * min(0.5 / is_mistaken.sum(), 3 / size / SHARES[group])
        # Evenly spaced draws repeat no text more often than its odds ask for.
        count = int(size * SHARES[group])
        marks = (np.arange(count) + rng.random()) / count * shares.sum()
        drawn.append(part.iloc[np.searchsorted(shares.cumsum(), marks).clip(0, len(part) - 1)])
    talk = texts.text[(texts.kind == "everyday") | (texts.label == TALK)]
    short_talk = talk[talk.str.len() < 50].to_numpy()

    def as_heard(text: str) -> str:
        if rng.random() < 0.15:  # Whisper runs sentences and speakers together.
            text = " ".join(rng.permutation([text, rng.choice(short_talk)]))
        return errors.add(text) if rng.random() < 0.3 else text

    epoch = pd.concat(drawn, ignore_index=True)
    return epoch.assign(text=epoch.text.map(as_heard))


def _loss(logits: torch.Tensor, texts: pd.DataFrame) -> torch.Tensor:
    is_written = (texts.source == WRITTEN).to_numpy()
    # Public labels are noisy, and a model that must fit each one learns them by heart.
    targets = np.where(texts[OUTPUTS], np.where(is_written, 0.997, 0.9)[:, None], 0.001)
    # Many pleas also call for help, and nobody labelled which. Public threats include pleas.
    unknown = (texts.violent & ~texts.calls).to_numpy() & (~is_written | (texts.kind == "plea"))
    weights = np.stack([np.ones(len(texts)), ~unknown], axis=1)
    return cross_entropy(logits, torch.tensor(targets), torch.tensor(weights))


def _batches(texts: pd.DataFrame) -> Iterator[np.ndarray]:
    """Row numbers of texts of about one length, which need little padding."""
    order = tokenize(texts.text.tolist())[1].sum(axis=1).argsort()
    return (order[start : start + BATCH] for start in range(0, len(order), BATCH))


def _logits(model: ThreatClassifier, texts: pd.DataFrame) -> torch.Tensor:
    inputs = tokenize(texts.text.tolist())
    with mixed_precision():
        return model(*(torch.tensor(array, device=DEVICE) for array in inputs))[0].float().cpu()


@torch.no_grad()
def _all_logits(model: ThreatClassifier, texts: pd.DataFrame) -> np.ndarray:
    logits = np.zeros((len(texts), len(OUTPUTS)))
    for rows in _batches(texts) if len(texts) else ():
        logits[rows] = _logits(model, texts.iloc[rows]).numpy()
    return logits


def _calibrate(
    model: ThreatClassifier, held_out: pd.DataFrame, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each output's threshold and temperature, from harmless talk. Web comments hide threats."""
    talk = held_out[held_out.label == TALK]
    if len(talk) * _TAIL < 1:
        log.warning(
            "Too few texts are labelled `talk`, so the language thresholds are not measured and "
            "false alerts may be commoner. Add 10,000 or more harmless spoken sentences."
        )
        return np.zeros(len(OUTPUTS)), np.ones(len(OUTPUTS))
    sample = _suspects_and_others(talk, _SUSPECTS, rng)
    logits = _all_logits(model, sample)
    fits = [
        threshold_and_temperature(column, sample.weight.to_numpy(), share)
        for column, share in zip(logits.T, FALSE_ALERTS, strict=True)
    ]
    thresholds, temperatures = np.transpose(fits)
    log.info("Language: thresholds %s, temperatures %s", thresholds, temperatures)
    return thresholds, temperatures


def _suspects_and_others(texts: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """A sample that is rich in false alerts. `weight` is how many texts a row stands for."""
    suspects = texts.nlargest(count, "suspicion")
    rest = texts.drop(suspects.index)
    others = rest.sample(min(count // 2, len(rest)), random_state=rng)
    return pd.concat(
        [suspects.assign(weight=1.0), others.assign(weight=len(rest) / max(len(others), 1))]
    )


def threshold_and_temperature(
    logits: np.ndarray, weights: np.ndarray, share: float
) -> tuple[float, float]:
    """The logit that this `share` of harmless texts exceed, and the scale of their tail.

    So few exceed it that an exponential is fitted to the highest. Dividing by its scale makes
    false alerts three times rarer at a probability of 0.75, and three times commoner at 0.25.
    """
    order = np.argsort(-logits)
    logits, shares = logits[order], weights[order] / weights.sum()
    count = min(max(int(np.searchsorted(shares.cumsum(), _TAIL)), 10), len(logits) - 1)
    scale = max(np.average(logits[:count] - logits[count], weights=shares[:count]), 0.1)
    return logits[count] + scale * np.log(shares[:count].sum() / share), scale


@torch.no_grad()
def _load(model: ThreatClassifier, path: Path) -> None:
    """The reverse of `_save`. An older checkpoint leaves the output for calls untrained."""
    arrays, notes = read_checkpoint(path)
    for name in notes["adapted"]:
        module: Any = model.get_submodule(name)
        module.lora_A["default"].weight.copy_(torch.tensor(arrays[f"{name}.A"]))
        module.lora_B["default"].weight.copy_(torch.tensor(arrays[f"{name}.B"]))
        module.lora_B["default"].weight.div_(module.scaling["default"])
    temperatures, outputs = np.atleast_1d(notes["temperature"]), len(arrays["bias"])
    bias = arrays["bias"] * temperatures + notes.get("threshold", 0)
    model.score.bias.fill_(-2)[:outputs] = torch.tensor(bias)
    model.score.weight[:outputs] = torch.tensor(arrays["weight"] * temperatures[:, None])


def _save(
    model: ThreatClassifier, thresholds: np.ndarray, temperatures: np.ndarray, path: Path
) -> None:
    tensors = dict(model.score.state_dict())
    adapted = {name: module for name, module in model.named_modules() if hasattr(module, "lora_A")}
    for name, module in adapted.items():
        tensors[f"{name}.A"] = module.lora_A["default"].weight.half()
        tensors[f"{name}.B"] = (module.lora_B["default"].weight * module.scaling["default"]).half()
    arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    arrays["weight"] = (arrays["weight"] / temperatures[:, None]).astype(np.float32)
    arrays["bias"] = ((arrays["bias"] - thresholds) / temperatures).astype(np.float32)
    notes = {"threshold": thresholds.tolist(), "temperature": temperatures.tolist()}
    write_checkpoint(path, arrays, adapted=list(adapted), **notes)
