"""The training folder: its recipe, which stages are done, and writes that survive a kill."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from filelock import FileLock, Timeout
from pydantic import ValidationError

from rolecall.core.errors import InputError
from rolecall.training.recipe import Recipe

FORMAT = 2
"""Raised whenever this code could misread a folder that an earlier release wrote."""
MANIFEST = "run.json"

Stage = Literal["cases", "trajectories", "sft", "grpo", "export"]
STAGES: tuple[Stage, ...] = get_args(Stage)
DATA_STAGES: set[Stage] = {"cases", "trajectories"}
Report = dict[str, Any]

# The settings that each stage adds to those of the stages before it.
_DEPENDS_ON: dict[Stage, tuple[str, ...]] = {
    "cases": ("seed", "cases"),
    "trajectories": ("teacher",),
    "sft": ("model", "gpus", "lora", "shard", "sft"),
    "grpo": ("grpo",),
}
_LOCK = ".lock"
_PARTIAL = ".partial"


@dataclass(frozen=True)
class TrainingFolder:
    path: Path
    recipe: Recipe

    @classmethod
    def read(cls, path: Path) -> "TrainingFolder":
        try:
            stored = json.loads((path / MANIFEST).read_bytes())
            if stored["format"] not in range(1, FORMAT + 1):
                raise InputError(
                    f"{path} is a run of format {stored['format']}, and this rolecall reads "
                    f"formats up to {FORMAT}. Use the release that started it, or another folder."
                )
            return cls(path, Recipe.model_validate(stored["recipe"]))
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{path} is not a training run: it has no {MANIFEST}.") from None
        except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError):
            raise InputError(f"{path / MANIFEST} is damaged, or is not rolecall's.") from None

    def check(self) -> None:
        """Refuse a folder that holds another recipe's run, or somebody's other files."""
        if self.path.is_file():
            raise InputError(f"--output must be a folder, and {self.path} is a file.")
        if not (self.path / MANIFEST).exists():
            if {entry.name for entry in self.path.glob("*")} - {_LOCK, MANIFEST + _PARTIAL}:
                raise InputError(f"{self.path} holds other files. Choose a new or empty --output.")
        elif changes := self.recipe.changes_from(TrainingFolder.read(self.path).recipe):
            listed = "".join(f"\n  {name}: {change}" for name, change in changes.items())
            raise InputError(
                f"{self.path} was started with another recipe:{listed}\nRestore that recipe, "
                f"or choose a new --output. With --reuse {self.path}, it takes over the "
                "finished stages that the change leaves alone."
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Start the run or take it up again, as its only writer."""
        self.check()
        try:
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is training in {self.path}.") from None
        except OSError as error:
            raise InputError(f"{self.path} can't be written: {error.strerror}.") from None
        with lock:
            if not (self.path / MANIFEST).exists():
                recipe = self.recipe.model_dump(mode="json")
                write_json(self.path / MANIFEST, {"format": FORMAT, "recipe": recipe})
            yield

    def folder(self, stage: Stage) -> Path:
        return self.path / ("final" if stage == "export" else stage)

    def done(self, stage: Stage) -> bool:
        return (self.folder(stage) / "report.json").exists()

    def report(self, stage: Stage) -> Report:
        return Report(json.loads((self.folder(stage) / "report.json").read_bytes()))

    def finish(self, stage: Stage, report: Report) -> None:
        """Write a stage's report, which marks it as done, and delete its checkpoints."""
        folder = self.folder(stage)
        write_json(folder / "report.json", report)
        for checkpoint in [*folder.glob("checkpoint-*"), *folder.glob("best-*")]:
            shutil.rmtree(checkpoint)

    def reuse(self, other: "TrainingFolder") -> list[Stage]:
        """Copy the other run's finished stages, up to the first whose settings differ."""
        changed = {name.split(".")[0] for name in self.recipe.changes_from(other.recipe)}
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


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    _write_whole(path, json.dumps(data, indent=2) + "\n")


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    _write_whole(path, "".join(json.dumps(row) + "\n" for row in rows))


def read_rows(path: Path) -> list[dict[str, Any]]:
    try:
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged: {error}.") from None


def _write_whole(path: Path, text: str) -> None:
    """A kill leaves the old file or the new one, never half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + _PARTIAL)
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A place to build a folder, which gets its name only once it is complete."""
    partial = path.with_name(path.name + _PARTIAL)
    shutil.rmtree(partial, ignore_errors=True)
    yield partial
    shutil.rmtree(path, ignore_errors=True)
    partial.rename(path)
