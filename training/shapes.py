"""The sizes of a model, without downloading it."""

import json
from dataclasses import dataclass
from pathlib import Path

from rolecall.core.errors import InputError


@dataclass(frozen=True)
class Shape:
    """Of a decoder with gated feed-forward layers, such as Llama or Qwen."""

    hidden: int
    layers: int
    intermediate: int
    heads: int
    key_heads: int
    head: int
    vocabulary: int
    tied: bool = True

    @property
    def linears(self) -> list[tuple[int, int]]:
        """The inputs and outputs of each linear map in a layer."""
        queries, keys = self.heads * self.head, self.key_heads * self.head
        widths = (queries, keys, keys, queries, *[self.intermediate] * 3)
        return [(self.hidden, width) for width in widths]

    @property
    def in_a_layer(self) -> int:
        return sum(one * other for one, other in self.linears)

    @property
    def embeddings(self) -> int:
        return self.vocabulary * self.hidden * (1 if self.tied else 2)

    @property
    def parameters(self) -> int:
        return self.layers * self.in_a_layer + self.embeddings

    def in_adapters(self, rank: int) -> int:
        return self.layers * rank * sum(map(sum, self.linears))


_KNOWN = {
    "Qwen/Qwen3-4B-Instruct-2507": Shape(2560, 36, 9728, 32, 8, 128, 151_936),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Shape(576, 30, 1536, 9, 3, 64, 49_152),
    "HuggingFaceTB/SmolLM2-360M-Instruct": Shape(960, 32, 2560, 15, 5, 64, 49_152),
    "HuggingFaceTB/SmolLM3-3B": Shape(2048, 36, 11_008, 16, 4, 128, 128_256),
}


def shape_of(model: str) -> Shape:
    if model in _KNOWN:
        return _KNOWN[model]
    try:
        config = json.loads((Path(model).expanduser() / "config.json").read_bytes())
        hidden, heads = config["hidden_size"], config["num_attention_heads"]
        return Shape(
            *(hidden, config["num_hidden_layers"], config["intermediate_size"], heads),
            key_heads=config.get("num_key_value_heads") or heads,
            head=config.get("head_dim") or hidden // heads,
            vocabulary=config["vocab_size"],
            tied=config.get("tie_word_embeddings", False),
        )
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"--dry-run does not know the sizes of {model}. Put its config.json into a folder, and "
            f"add --set model=FOLDER. It knows {', '.join(_KNOWN)}."
        ) from None
