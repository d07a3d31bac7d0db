"""MPNet with our low-rank adapters merged in, and a threat score on top."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import MPNetModel

from core.models.checkpoints import read_checkpoint


class ThreatClassifier(nn.Module):
    """Token ids and their mask to one logit per text."""

    shapes = ((-1, -1), (-1, -1))

    def __init__(self, folder: Path, checkpoint: Path | None = None) -> None:
        super().__init__()
        self.encoder = MPNetModel.from_pretrained(folder, add_pooling_layer=False)
        self.score = nn.Linear(self.encoder.config.hidden_size, 1)
        if checkpoint:
            self._merge(checkpoint)

    @torch.no_grad()
    def _merge(self, checkpoint: Path) -> None:
        arrays, notes = read_checkpoint(checkpoint)
        weights = {name: torch.tensor(array).float() for name, array in arrays.items()}
        for name in notes["adapted"]:
            self.get_parameter(f"{name}.weight").add_(weights[f"{name}.B"] @ weights[f"{name}.A"])
        self.score.load_state_dict({name: weights[name] for name in ("weight", "bias")})

    def example(self) -> tuple[Tensor, ...]:
        return torch.full((2, 5), 9), torch.ones(2, 5)

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        states = self.encoder.embeddings(input_ids=tokens)
        ignored = (mask[:, None, None] - 1) * 1e4
        states = self.encoder.encoder(states, ignored)[0]
        pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return (self.score(pooled)[:, 0],)
