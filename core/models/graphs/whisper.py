"""Whisper's layers, called directly: Transformers accepts only 30 s of sound."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperModel

HEADS, HEAD_WIDTH = 8, 64
WIDTH = HEADS * HEAD_WIDTH
BLOCK_FRAMES = 25  # Half a second.


def _heads(states: Tensor) -> Tensor:
    """(batch, length, width) to (batch, heads, length, head width)."""
    return states.unflatten(-1, (HEADS, HEAD_WIDTH)).transpose(1, 2)


def _attend(
    layer: Any, states: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None
) -> Tensor:
    mixed = functional.scaled_dot_product_attention(
        _heads(layer.q_proj(states)), _heads(keys), _heads(values), mask
    )
    return layer.out_proj(mixed.transpose(1, 2).flatten(2))


def _feed_forward(layer: Any, states: Tensor) -> Tensor:
    return states + layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(states))))


class Encoder(nn.Module):
    """Log-mel frames to the final states, and every layer's mean and variance per block."""

    shapes = ((1, 80, -1),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.encoder = WhisperModel.from_pretrained(folder).encoder

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(1, 80, 500),)

    def forward(self, mel: Tensor) -> tuple[Tensor, ...]:
        encoder = self.encoder
        states = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(mel)))).transpose(1, 2)
        layers = [states]
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        for layer in encoder.layers:
            attention, normed = layer.self_attn, layer.self_attn_layer_norm(states)
            keys, values = attention.k_proj(normed), attention.v_proj(normed)
            states = _feed_forward(layer, states + _attend(attention, normed, keys, values, None))
            layers.append(states)
        layers[-1] = encoder.layer_norm(states)
        blocks = [layer.reshape(-1, BLOCK_FRAMES, WIDTH) for layer in layers]
        means = [block.mean(1, keepdim=True) for block in blocks]
        variances = [
            ((block - mean) ** 2).mean(1, keepdim=True)
            for block, mean in zip(blocks, means, strict=True)
        ]
        return layers[-1], torch.cat(means, 1), torch.cat(variances, 1)


class Decoder(nn.Module):
    """New tokens to their logits, and to the keys and values that later steps attend to."""

    shapes = ((-1, -1), (-1,), (-1, -1), (-1, -1, WIDTH), (12, -1, -1, WIDTH))

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.decoder = WhisperModel.from_pretrained(folder).decoder

    def example(self) -> tuple[Tensor, ...]:
        tokens, positions = torch.ones(2, 3, dtype=torch.int64), torch.arange(3)
        sound, past = torch.zeros(2, 50, WIDTH), torch.zeros(12, 2, 4, WIDTH)
        return tokens, positions, torch.zeros(3, 7), sound, past

    def forward(
        self, tokens: Tensor, positions: Tensor, mask: Tensor, sound: Tensor, past: Tensor
    ) -> tuple[Tensor, ...]:
        decoder = self.decoder
        states = decoder.embed_tokens(tokens) + decoder.embed_positions.weight[positions]
        new = []
        for index, layer in enumerate(decoder.layers):
            attention, normed = layer.self_attn, layer.self_attn_layer_norm(states)
            new += [attention.k_proj(normed), attention.v_proj(normed)]
            keys, values = (torch.cat([past[i], new[i]], 1) for i in (2 * index, 2 * index + 1))
            states = states + _attend(attention, normed, keys, values, mask)
            normed = layer.encoder_attn_layer_norm(states)
            states = _feed_forward(layer, states + self._listen(layer.encoder_attn, normed, sound))
        logits = functional.linear(decoder.layer_norm(states), decoder.embed_tokens.weight)
        return logits, torch.stack(new)

    @staticmethod
    def _listen(attention: Any, states: Tensor, sound: Tensor) -> Tensor:
        """Cross-attention with the key and value projections moved to the query's side.

        The result is the same, but each step reads the sound once, not twelve projections of it.
        """
        to_keys = attention.k_proj.weight.reshape(HEADS, HEAD_WIDTH, WIDTH)
        to_values = attention.v_proj.weight.reshape(HEADS, HEAD_WIDTH, WIDTH)
        queries = (_heads(attention.q_proj(states)) * HEAD_WIDTH**-0.5 @ to_keys).flatten(1, 2)
        heard = (queries @ sound.transpose(1, 2)).softmax(-1) @ sound
        values = heard.unflatten(1, (HEADS, -1)) @ to_values.transpose(1, 2)
        return attention.out_proj(values.transpose(1, 2).flatten(2) + attention.v_proj.bias)
