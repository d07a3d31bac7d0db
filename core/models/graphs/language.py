"""MPNet with our low-rank adapters merged in, and a score for threats and one for calls on top."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import MPNetModel

from core.models.checkpoints import read_checkpoint

_NEVER = -30.0


class ThreatClassifier(nn.Module):
    """Token ids and their mask to two logits per text: a threat, and a call for help."""

    shapes = ((-1, -1), (-1, -1))

    def __init__(self, folder: Path, checkpoint: Path | None = None) -> None:
        super().__init__()
        self.encoder = MPNetModel.from_pretrained(folder, add_pooling_layer=False)
        self.score = nn.Linear(self.encoder.config.hidden_size, 2)
        if checkpoint:
            self._merge(checkpoint)

    @torch.no_grad()
    def _merge(self, checkpoint: Path) -> None:
        arrays, notes = read_checkpoint(checkpoint)
        weights = {name: torch.tensor(array).float() for name, array in arrays.items()}
        for name in notes["adapted"]:
            self.get_parameter(f"{name}.weight").add_(weights[f"{name}.B"] @ weights[f"{name}.A"])
        outputs = len(weights["bias"])  # An older checkpoint scores only threats.
        self.score.weight.zero_()[:outputs] = weights["weight"]
        self.score.bias.fill_(_NEVER)[:outputs] = weights["bias"]

    def example(self) -> tuple[Tensor, ...]:
        return torch.full((2, 5), 9), torch.ones(2, 5)

    def embed(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self.encoder.embeddings(input_ids=tokens)
        ignored = (mask[:, None, None] - 1) * 1e4
        states = self.encoder.encoder(states, ignored)[0]
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        return (self.score(self.embed(tokens, mask)),)
