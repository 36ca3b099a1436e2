"""All that keeps the training folders and recipe files of earlier formats working."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from rolecall.training.folder import MANIFEST

RECIPES = Path(__file__).with_name("recipes")


def built_in_folder(output: Path) -> Path:
    """Where a run's built-in recipes are. A folder goes on with those that it began with."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # `TrainingFolder` reports damage.
        if json.loads((output / MANIFEST).read_bytes())["format"] == 1:
            return RECIPES / "format1"
    return RECIPES


def implied_settings(changes: dict[str, Any]) -> dict[str, Any]:
    """Inherited sharding and vLLM give way, as recipes of format 1 could not turn them off."""
    implied: dict[str, Any] = {}
    if changes.get("lora") is not None:
        implied["shard"] = False
    if changes.get("gpus") == 0:
        implied["grpo"] = {"vllm_gib": 0}
    return implied
