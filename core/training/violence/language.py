"""Fine-tuning the threat classifier."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from peft import LoraConfig, inject_adapter_in_model
from scipy.optimize import minimize_scalar
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from core.models.catalogue import MPNET
from core.models.checkpoints import write_checkpoint
from core.models.graphs.language import ThreatClassifier
from core.models.threat_classifier import spoken_form, tokenize
from core.training.fitting import DEVICE, mixed_precision
from core.training.texts import WRITTEN

log = logging.getLogger(__name__)
EPOCHS, PATIENCE, BATCH = 3, 1, 32
PUBLIC_NEGATIVES = 4500  # Per epoch, drawn afresh.
RANK = 16


def train_language(texts: pd.DataFrame, path: Path) -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    model = ThreatClassifier(MPNET.folder())
    adapters = LoraConfig(
        r=RANK,
        lora_alpha=2 * RANK,
        target_modules=r".*layer\.([4-9]|1[01])\..*\b(q|v|dense)",
    )
    inject_adapter_in_model(adapters, model.encoder)
    model.to(DEVICE).eval()  # No dropout: on a CPU its masks cost as much as the arithmetic.

    validation = _with_few_public_negatives(texts[texts.held_out], 1500, rng)
    fitted = texts[~texts.held_out]
    odds = _drawing_odds(fitted)
    plan = [_epoch(fitted, odds, rng) for _ in range(EPOCHS)]
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=0.05)
    steps = sum(-(-len(epoch) // BATCH) for epoch in plan)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-4, steps, pct_start=0.1)

    best, waited = np.inf, 0
    for number, epoch in enumerate(plan, 1):
        weights = compute_sample_weight("balanced", epoch.violent)
        # Public labels are noisy, and a model that must fit each one learns them by heart.
        targets = np.where(epoch.violent, np.where(epoch.source == WRITTEN, 0.99, 0.9), 0.005)
        for rows in sorted(_batches(epoch), key=lambda _: rng.random()):
            target = torch.tensor(targets[rows])
            cross_entropy(
                _logits(model, epoch, rows), target, torch.tensor(weights[rows])
            ).backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        temperature, loss = _validate(model, validation)
        log.info("Language, epoch %d: loss %.4f at temperature %.2f", number, loss, temperature)
        if loss < best:
            best, waited = loss, 0
            _save(model, temperature, path)
        elif (waited := waited + 1) > PATIENCE:
            break


def _with_few_public_negatives(
    texts: pd.DataFrame, count: int, rng: np.random.Generator, odds: pd.Series | None = None
) -> pd.DataFrame:
    plentiful = ~texts.violent & (texts.source != WRITTEN)
    drawn = texts[plentiful].sample(min(count, plentiful.sum()), weights=odds, random_state=rng)
    return pd.concat([texts[~plentiful], drawn], ignore_index=True)


def _drawing_odds(texts: pd.DataFrame) -> pd.Series:
    """Draw a neutral text more often the more its words alone suggest a threat."""
    words = TfidfVectorizer(preprocessor=spoken_form, min_df=2).fit_transform(texts.text)
    guess = LogisticRegression(class_weight="balanced").fit(words, texts.violent)
    suspicious = guess.predict_proba(words)[:, 1] > 0.3
    return 1 + 4 * (suspicious & (texts.label == "neutral"))


def _epoch(texts: pd.DataFrame, odds: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """Set some spoken sentences amid harmless talk, as a window of a recording would."""
    epoch = _with_few_public_negatives(texts, PUBLIC_NEGATIVES, rng, odds)
    talk = texts.text[~texts.violent & texts.source.isin([WRITTEN, "meld"])].to_numpy()

    def amid_talk(text: str) -> str:
        parts = [text, *rng.choice(talk, rng.choice(3, p=[0.6, 0.25, 0.15]))]
        return " ".join(rng.permutation(parts))

    written = epoch.source == WRITTEN
    epoch.loc[written, "text"] = epoch.text[written].map(amid_talk)
    return epoch


def _batches(texts: pd.DataFrame) -> Iterator[np.ndarray]:
    """Row numbers of texts of about one length, which need little padding."""
    order = texts.text.str.len().to_numpy().argsort()
    return (order[start : start + BATCH] for start in range(0, len(order), BATCH))


def _logits(model: ThreatClassifier, texts: pd.DataFrame, rows: np.ndarray) -> torch.Tensor:
    inputs = tokenize(texts.text.iloc[rows].tolist())
    with mixed_precision():
        return model(*(torch.tensor(array, device=DEVICE) for array in inputs))[0].float().cpu()


@torch.no_grad()
def _validate(model: ThreatClassifier, texts: pd.DataFrame) -> tuple[float, float]:
    """The temperature that calibrates the model, and its class-weighted loss there."""
    logits = torch.zeros(len(texts))
    for rows in _batches(texts):
        logits[rows] = _logits(model, texts, rows)
    for written, part in texts.groupby(texts.source == WRITTEN):
        if part.violent.nunique() == 2:
            auc = roc_auc_score(part.violent, logits[part.index])
            log.info("Held-out %s texts: AUC %.4f", WRITTEN if written else "public", auc)
    target = torch.tensor(texts.violent.to_numpy(np.float32))
    weights = torch.tensor(compute_sample_weight("balanced", texts.violent))
    fit = minimize_scalar(
        lambda temperature: cross_entropy(logits / temperature, target, weights).item(),
        bounds=(0.3, 5),
    )
    return float(fit.x), float(fit.fun)


def _save(model: ThreatClassifier, temperature: float, path: Path) -> None:
    tensors = {name: value / temperature for name, value in model.score.state_dict().items()}
    adapted = {name: module for name, module in model.named_modules() if hasattr(module, "lora_A")}
    for name, module in adapted.items():
        tensors[f"{name}.A"] = module.lora_A["default"].weight.half()
        tensors[f"{name}.B"] = (module.lora_B["default"].weight * module.scaling["default"]).half()
    arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    write_checkpoint(path, arrays, adapted=list(adapted), temperature=temperature)
