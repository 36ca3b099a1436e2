"""Reads the files in `wordings/`."""

import tomllib
from pathlib import Path
from typing import Any


def read_wordings(name: str) -> list[dict[str, Any]]:
    with (Path(__file__).parent / "wordings" / f"{name}.toml").open("rb") as file:
        wordings: list[dict[str, Any]] = tomllib.load(file)["wording"]
    return wordings
