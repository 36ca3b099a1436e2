"""Reading a recipe: a built-in one or a YAML file, with what it extends and the overrides."""

from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.files import read_text
from rolecall.core.rows import describe_invalid
from rolecall.training.recipe import OFFLINE, Recipe
from rolecall.training.run import _format_of

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.yaml"))}


def load_recipe(source: str, overrides: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a YAML file, with overrides such as `grpo.steps=0`."""
    return _load(source, overrides, BUILT_IN)


def load_for_folder(folder: Path, source: str, overrides: Sequence[str]) -> Recipe:
    """A folder of format 1 goes on with the built-in recipes that it began with."""
    if _format_of(folder) != 1:
        return load_recipe(source, overrides)
    return _load(source, overrides, {n: p.parent / "format1" / p.name for n, p in BUILT_IN.items()})


def _load(source: str, overrides: Sequence[str], built_in: Mapping[str, Path]) -> Recipe:
    settings = _read(_locate(source, Path(), built_in), built_in)
    settings = _changed(settings, [_override(override) for override in overrides])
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


def _locate(source: str, folder: Path, built_in: Mapping[str, Path]) -> Path:
    for name, path in built_in.items():
        if slug(name) == slug(source):
            return path
    path = folder / Path(source).expanduser()
    if not path.exists():
        raise InputError(
            f"A recipe must be one of {', '.join(BUILT_IN)}, or a YAML file; got {source!r}."
        )
    return path.resolve()


def _read(
    path: Path, built_in: Mapping[str, Path], extended_by: tuple[Path, ...] = ()
) -> dict[str, Any]:
    if path in extended_by:
        raise InputError(f"{path} extends itself.")
    settings = _parse(read_text(path).strip("\ufeff\x1a"), str(path))
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold settings, one to a line, such as `extends: cpu`.")
    if (parent := settings.pop("extends", None)) is None:
        return settings
    base = _read(_locate(str(parent), path.parent, built_in), built_in, (*extended_by, path))
    return _changed(base, [settings])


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


def _changed(base: dict[str, Any], changes: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Inherited sharding and vLLM give way, as recipes of format 1 could not turn them off."""
    asked: dict[str, Any] = reduce(_merge, changes, {})
    if asked.get("lora") is not None:
        base = _merge(base, {"shard": False})
    if asked.get("gpus") == 0:
        base = _merge(base, {"grpo": {"vllm_gib": 0}})
    return reduce(_merge, changes, base)


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merge(base[name], value) if both_sections else value
    return merged
