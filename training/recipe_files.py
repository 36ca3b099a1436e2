"""Reading a recipe: a built-in one or a YAML file, with what it extends and the overrides."""

from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.files import describe_invalid, read_text
from rolecall.training.old_formats import RECIPES, built_in_folder, implied_settings
from rolecall.training.recipe import Recipe

BUILT_IN = sorted(path.stem for path in RECIPES.glob("*.yaml"))


def load_recipe(source: str, overrides: Sequence[str] = (), output: Path | None = None) -> Recipe:
    """A built-in recipe or a YAML file, with overrides such as `grpo.steps=0`, for this folder."""
    settings = _read(source, built_in_folder(output) if output else RECIPES)
    try:
        return Recipe.model_validate(_changed(settings, list(map(_override, overrides))))
    except ValidationError as error:
        raise InputError(f"Recipe {source}: {describe_invalid(error)}") from None


def _read(source: str, built_in: Path, extended_by: tuple[Path, ...] = ()) -> dict[str, Any]:
    """The settings of a recipe and of those that it extends. A path is relative to its child."""
    folder = extended_by[-1].parent if extended_by else Path()
    named = (built_in / f"{name}.yaml" for name in BUILT_IN if slug(name) == slug(source))
    path = next(named, folder / Path(source).expanduser()).resolve()
    if not path.exists():
        raise InputError(
            f"A recipe must be one of {', '.join(BUILT_IN)}, or a YAML file; got {source!r}."
        )
    if path in extended_by:
        raise InputError(f"{path} extends itself.")
    settings = _parse(read_text(path).strip("\ufeff\x1a"), str(path))
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold settings, one to a line, such as `extends: cpu`.")
    if (parent := settings.pop("extends", None)) is None:
        return settings
    return _changed(_read(str(parent), built_in, (*extended_by, path)), [settings])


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
    return reduce(_merge, [implied_settings(reduce(_merge, changes, {})), *changes], base)


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merge(base[name], value) if both_sections else value
    return merged
