"""Recipes: every setting that decides what a run produces, checked before anything loads."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rolecall.core.arguments import instead_of, slug, some_of
from rolecall.core.errors import InputError
from rolecall.core.files import describe_invalid, read_text
from rolecall.core.tas.problem import Benchmark

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}
OFFLINE = "offline"

Style = Literal["checks", "brief"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, data: Any) -> Any:
        known = list(cls.model_fields)
        for name in data if isinstance(data, dict) else ():
            if name not in known:
                raise ValueError(f"there is no setting {name!r}. {instead_of(name, known)}")
        return data

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_flag_for_number(cls, value: Any, info: ValidationInfo) -> Any:
        # YAML reads `no` as False, which would pass for 0.
        wanted = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and wanted is not bool:
            raise ValueError("this setting is not true or false")
        return value


class Cases(_Section):
    datasets: tuple[Benchmark, ...] = ("finqa", "spider")
    per_label: int | None = Field(default=None, ge=1)
    """The most cases of each label from each dataset. None takes all that stay balanced."""
    top_k: int | None = Field(default=None, ge=1)
    """None takes each task's default."""

    @field_validator("datasets", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> list[str]:
        return sorted(some_of("datasets", value, ("finqa", "spider")))


class Teacher(_Section):
    model: str = Field(default=OFFLINE, pattern=rf"^({OFFLINE}|[^/\s]+/\S.*)$")
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0)
    style: Style = "checks"
    """How much the offline teacher writes in a synthesis."""

    @field_validator("model", "style", mode="before")
    @classmethod
    def _any_letter_case(cls, value: object) -> object:
        return value.casefold() if isinstance(value, str) and "/" not in value else value


class Lora(_Section):
    rank: int = Field(default=16, ge=1)
    alpha: int = Field(default=32, ge=1)


class _Optimisation(_Section):
    learning_rate: float = Field(gt=0, lt=1)
    batch_size: int = Field(ge=1)
    """Sequences per optimiser step, over all processes."""
    micro_batch_size: int = Field(default=1, ge=1)
    """Sequences that one process holds at once."""
    save_steps: int = Field(default=50, ge=1)

    @model_validator(mode="after")
    def _whole_micro_batches(self) -> Self:
        if self.batch_size % self.micro_batch_size:
            raise ValueError("batch_size must be a multiple of micro_batch_size")
        return self

    def accumulation(self, processes: int) -> int:
        return self.batch_size // (self.micro_batch_size * processes)


class Sft(_Optimisation):
    epochs: float = Field(default=1, gt=0)
    max_tokens: int = Field(default=4096, ge=1)
    """Of prompt and completion together. A longer example is dropped."""


class Rewards(_Section):
    format: float = Field(default=1, ge=0)
    attribution: float = Field(default=2, ge=0)
    answer: float = Field(default=4, ge=0)

    @model_validator(mode="after")
    def _some_reward(self) -> Self:
        if not (self.format or self.attribution or self.answer):
            raise ValueError("every weight is 0. To leave GRPO out, set grpo.steps=0")
        return self


class Grpo(_Optimisation):
    steps: int = Field(ge=0)
    group_size: int = Field(default=8, ge=2)
    max_prompt_tokens: int = Field(default=3072, ge=1)
    max_completion_tokens: int = Field(default=1024, ge=1)
    temperature: float = Field(default=1, gt=0)
    kl_weight: float = Field(default=0, ge=0)
    rewards: Rewards = Rewards()

    @model_validator(mode="after")
    def _whole_groups(self) -> Self:
        if self.batch_size % self.group_size:
            raise ValueError("batch_size must be a multiple of group_size")
        return self


class Recipe(_Section):
    model: str = Field(min_length=1)
    """A Hugging Face name, or a folder."""
    gpus: int = Field(default=0, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**31)
    lora: Lora | None = None
    """None trains every weight."""
    cases: Cases = Cases()
    teacher: Teacher = Teacher()
    sft: Sft
    grpo: Grpo

    def check_processes(self, processes: int) -> None:
        """Batch sizes are totals, so that more processes run the same experiment."""
        sections = {"sft": self.sft, **({"grpo": self.grpo} if self.grpo.steps else {})}
        for name, section in sections.items():
            if section.batch_size % (section.micro_batch_size * processes):
                raise InputError(
                    f"{name}.batch_size ({section.batch_size}) can't be shared among {processes} "
                    f"processes with {name}.micro_batch_size {section.micro_batch_size}. Make it "
                    f"a multiple of {section.micro_batch_size * processes}."
                )

    def settings(self) -> dict[str, Any]:
        """Each setting under its dotted name."""
        return _flatten(self.model_dump(mode="json"))


def load_recipe(source: str, overrides: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a YAML file, with overrides such as `grpo.steps=0`."""
    settings = _read(_locate(source, Path()))
    for override in overrides:
        settings = _merge(settings, _override(override))
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"Recipe {source}: {_describe(error)}") from None


def _describe(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "string_pattern_mismatch":
        return (
            f"teacher.model must be {OFFLINE} or an Inspect model such as openai/gpt-5.1; "
            f"got {first['input']!r}."
        )
    if first["type"] == "value_error" and first["loc"]:
        where = ".".join(map(str, first["loc"]))
        return f"{where}: {first['msg'].removeprefix('Value error, ').rstrip('.')}."
    return describe_invalid(error)


def _locate(source: str, folder: Path) -> Path:
    for name, path in BUILT_IN.items():
        if slug(name) == slug(source):
            return path
    path = folder / Path(source).expanduser()
    if not path.exists():
        raise InputError(
            f"A recipe must be one of {', '.join(BUILT_IN)}, or a YAML file; got {source!r}."
        )
    return path.resolve()


def _read(path: Path, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    if path in extended_by:
        raise InputError(f"{path} extends itself.")
    settings = _parse(read_text(path).strip("\ufeff\x1a"), str(path))
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold settings, one to a line, such as `extends: cpu`.")
    if (parent := settings.pop("extends", None)) is None:
        return settings
    return _merge(_read(_locate(str(parent), path.parent), (*extended_by, path)), settings)


class _Loader(yaml.SafeLoader):
    """Reads keys in any letter case, and refuses one that is repeated."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := slug(str(key.value))) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{name} is set twice", key.start_mark)
            seen.add(name)
        mapping = super().construct_mapping(node, deep)
        return {slug(str(key)): value for key, value in mapping.items()}


def _parse(text: str, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or error
        raise InputError(f"{origin}{line}: this is not valid YAML ({problem}).") from None


def _override(text: str) -> dict[str, Any]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip() and value.strip()):
        raise InputError(f"--set takes NAME=VALUE, such as grpo.steps=0; got {text!r}.")
    *sections, last = map(slug, name.split("."))
    settings = {last: _parse(value, f"--set {name}")}
    for section in reversed(sections):
        settings = {section: settings}
    return settings


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merge(base[name], value) if both_sections else value
    return merged


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        dotted = prefix + name
        flat |= _flatten(value, f"{dotted}.") if isinstance(value, dict) else {dotted: value}
    return flat
