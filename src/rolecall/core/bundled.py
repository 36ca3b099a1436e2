"""The TOML files that ship with rolecall: prompts, published figures and pinned downloads."""

import tomllib
from pathlib import Path
from typing import Any


def toml_beside(module_file: str, name: str) -> dict[str, Any]:
    return tomllib.loads(Path(module_file).with_name(f"{name}.toml").read_text(encoding="utf-8"))
