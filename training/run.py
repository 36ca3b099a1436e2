"""The run folder: its recipe, and which stages are done."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import ValidationError

from rolecall.core.errors import InputError
from rolecall.training.recipe import Recipe
from rolecall.training.storage import PARTIAL, whole_folder, write_whole

FORMAT = 2
"""Raised whenever this code could misread a folder that an earlier release wrote."""

Stage = Literal["cases", "trajectories", "sft", "grpo", "export"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Report = dict[str, Any]

# The settings that each stage adds to those of the stages before it.
_DEPENDS_ON: dict[Stage, tuple[str, ...]] = {
    "cases": ("seed", "cases"),
    "trajectories": ("teacher",),
    "sft": ("model", "gpus", "lora", "shard", "sft"),
    "grpo": ("grpo",),
}
_MANIFEST = "run.json"
_LOCK = ".lock"


@dataclass(frozen=True)
class TrainingFolder:
    path: Path
    recipe: Recipe

    @classmethod
    def read(cls, path: Path) -> "TrainingFolder":
        manifest = path / _MANIFEST
        try:
            stored = json.loads(manifest.read_text(encoding="utf-8"))
            if stored["format"] not in range(1, FORMAT + 1):
                raise InputError(
                    f"{path} is a run of format {stored['format']}, and this rolecall reads "
                    f"formats up to {FORMAT}. Use the release that started it, or another folder."
                )
            return cls(path, Recipe.model_validate(stored["recipe"]))
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{path} is not a training run: it has no {_MANIFEST}.") from None
        except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError):
            raise InputError(f"{manifest} is damaged, or is not rolecall's.") from None

    @property
    def started(self) -> bool:
        return (self.path / _MANIFEST).exists()

    def check(self) -> None:
        """Refuse a folder that holds another recipe's run, or somebody's other files."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--output must be a folder, and {self.path} is a file.")
        ours = (_LOCK, _MANIFEST + PARTIAL)
        in_use = any(entry.name not in ours for entry in self.path.glob("*"))
        if self.started:
            if changes := _changes(TrainingFolder.read(self.path).recipe, self.recipe):
                listed = "".join(f"\n  {name}: {change}" for name, change in changes.items())
                raise InputError(
                    f"{self.path} was started with another recipe:{listed}\nRestore that recipe, "
                    f"or choose a new --output. With --reuse {self.path}, it takes over the "
                    "finished stages that the change leaves alone."
                )
        elif in_use:
            raise InputError(f"{self.path} holds other files. Choose a new or empty --output.")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Start the run or take it up again, as its only writer."""
        self.check()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = (self.path / _LOCK).open("w")
        except OSError as error:
            raise InputError(f"{self.path} can't be written: {error.strerror}.") from None
        with lock:
            if sys.platform != "win32":
                import fcntl

                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise InputError(f"Another process is training in {self.path}.") from None
                except OSError:
                    pass  # Some cluster file systems have no locks.
            if not self.started:
                manifest = {"format": FORMAT, "recipe": self.recipe.model_dump(mode="json")}
                write_whole(self.path / _MANIFEST, json.dumps(manifest, indent=2) + "\n")
            yield

    def folder(self, stage: Stage) -> Path:
        return self.path / ("final" if stage == "export" else stage)

    def done(self, stage: Stage) -> bool:
        return self._report(stage).exists()

    def report(self, stage: Stage) -> Report:
        report: Report = json.loads(self._report(stage).read_text(encoding="utf-8"))
        return report

    def finish(self, stage: Stage, report: Report) -> None:
        """A stage's report is written last, and so marks it as done."""
        write_whole(self._report(stage), json.dumps(report, indent=2) + "\n")
        for checkpoint in self.folder(stage).glob("checkpoint-*"):
            shutil.rmtree(checkpoint)
        for best in self.folder(stage).glob("best-*"):
            shutil.rmtree(best)

    def reuse(self, other: "TrainingFolder") -> list[Stage]:
        """Copy the other run's finished stages, up to the first whose settings differ."""
        changed = {name.split(".")[0] for name in _changes(other.recipe, self.recipe)}
        copied: list[Stage] = []
        for stage, sections in _DEPENDS_ON.items():
            if changed.intersection(sections) or not other.done(stage):
                break
            if not self.folder(stage).exists():
                with whole_folder(self.folder(stage)) as partial:
                    skipped = shutil.ignore_patterns("checkpoint-*")
                    shutil.copytree(other.folder(stage), partial, ignore=skipped)
                copied.append(stage)
            elif not self.done(stage) or self.report(stage) != other.report(stage):
                break  # This run made its own, so the other's later stages don't follow from it.
        return copied

    def _report(self, stage: Stage) -> Path:
        return self.folder(stage) / "report.json"


def _format_of(path: Path) -> object:
    """None if it is no run. `Run.check` says what is wrong with a damaged one."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((path / _MANIFEST).read_text(encoding="utf-8"))["format"]
    return None


def _changes(before: Recipe, after: Recipe) -> dict[str, str]:
    old, new = before.settings(), after.settings()
    return {
        name: f"was {old.get(name)}, is now {new.get(name)}"
        for name in old | new
        if old.get(name) != new.get(name)
    }
