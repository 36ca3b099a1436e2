"""Three changes that make training on a CPU about twice as fast, with the same loss."""

import ctypes
import functools
import platform
from typing import Any

from transformers import TrainerCallback

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def speed_up(trainer: Any) -> None:
    model = trainer.model
    if hasattr(model, "get_base_model"):
        model = model.get_base_model()
    if platform.libc_ver()[0] == "glibc":
        trainer.add_callback(_KeepFreedMemory())
    _score_only_completions(model)
    if trainer.args.bf16:
        # torch's fused attention has a slow backward pass in bfloat16.
        model.set_attn_implementation("eager")


class _KeepFreedMemory(TrainerCallback):  # type: ignore[misc]
    """glibc would return each large tensor to the system, and fault it in again for the next."""

    def __init__(self) -> None:
        self.libc = ctypes.CDLL(None)
        self.libc.mallopt(_M_MMAP_MAX, 0)
        self.libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)

    def on_save(self, *_: Any, **__: Any) -> None:
        self.libc.malloc_trim(0)  # Or else the gaps in the heap add up to gigabytes.


def _score_only_completions(model: Any) -> None:
    """Without a GPU, TRL computes logits for the whole prompt too, and then masks them."""
    forward = model.forward

    @functools.wraps(forward)
    def shortened(*args: Any, **kwargs: Any) -> Any:
        if not kwargs.get("fused_lm_head"):
            return forward(*args, **kwargs)
        labels = kwargs["labels"]
        # The position before the first label is the one that predicts it.
        start = max(int((labels != -100).any(dim=0).int().argmax()) - 1, 0)

        def shorten(module: Any, inputs: Any, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state[:, start:]

        with model.base_model.register_forward_hook(shorten):
            return forward(*args, **{**kwargs, "labels": labels[:, start:]})

    model.forward = shortened
