"""What the proofs have in common."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path


def train(folder: Path, settings: Mapping[str, object], *options: str) -> Path:
    """The `cpu` recipe with these settings, through the real command. Returns the model."""
    command = [sys.executable, "-m", "rolecall.cli.train", "--recipe=cpu", f"--output={folder}"]
    changes = (f"--set={name}={value}" for name, value in settings.items())
    subprocess.run([*command, *changes, *options], check=True)
    return folder / "final"


def exit_status(targets: Mapping[str, bool]) -> int:
    for target, met in targets.items():
        print(f"{'ok    ' if met else 'MISSED'} {target}")
    return 0 if all(targets.values()) else 1
