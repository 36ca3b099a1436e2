"""Whether this machine can run a recipe, and this process's place among several."""

import os
from importlib.util import find_spec

from rolecall.core.errors import InputError
from rolecall.training.recipe import Recipe

_TRAIN_EXTRA = ("torch", "transformers", "accelerate", "peft", "trl")


def launched_processes() -> int:
    """How many processes a launcher such as accelerate started. 0 if none did."""
    return int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 0


def is_leader() -> bool:
    return int(os.environ.get("RANK", 0)) == 0


def require_train_extra() -> None:
    if missing := [name for name in _TRAIN_EXTRA if find_spec(name) is None]:
        raise InputError(
            f"Training needs {', '.join(missing)}. Install the train extra: "
            "pip install 'rolecall[train]', or in a checkout, pip install -e '.[train]'."
        )


def require_vllm(recipe: Recipe) -> None:
    if recipe.grpo.steps and recipe.grpo.vllm_gib and find_spec("vllm") is None:
        raise InputError(
            "This recipe generates with vLLM: pip install 'rolecall[train,vllm]'. Or go without "
            "it, far more slowly, with --set grpo.vllm_gib=0."
        )


def hide_unused_gpus(recipe: Recipe, processes: int) -> None:
    """A lone process would spread over every card that it sees, and so multiply its batch."""
    if not recipe.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif processes == 1:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[0]


def require_gpus(recipe: Recipe, processes: int) -> None:
    if not recipe.gpus:
        return
    import torch

    needed = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if launched_processes() else processes
    if (found := torch.cuda.device_count()) < needed:
        instead = "--recipe single-gpu" if found else "--recipe cpu"
        raise InputError(
            f"This recipe needs {needed} CUDA GPU{'s' * (needed > 1)}, and torch "
            f"{torch.__version__} finds {found}. Use {instead} here, or run --stage cases --stage "
            "trajectories here and take the folder to a machine with the GPUs."
        )
