"""An experiment's YAML file. Every value in it is text, so that `no` and `1.10` stay as written."""

from pathlib import Path
from typing import Any

import yaml

from rolecall.core.errors import InputError
from rolecall.core.files import read_text
from rolecall.core.rows import FileRow
from rolecall.engine.given import Given, Keys

MOST_VALUES = 1_000_000
"""An alias repeats what it names, so a short file can stand for any number."""

_NOTHING = ("~", "null")


def read_experiment_file(path: Path) -> Given:
    lines: dict[Keys, int] = {}

    def error(node: yaml.Node, problem: str) -> InputError:
        return FileRow(path, node.start_mark.line + 1, None).error(problem)

    def plain(node: yaml.Node, keys: Keys) -> Any:
        if keys:
            lines.setdefault(keys, node.start_mark.line + 1)
        if len(lines) > MOST_VALUES:
            raise InputError(f"{path} is over the limit of {MOST_VALUES:,} values.")
        if isinstance(node, yaml.ScalarNode):
            return "" if not node.style and node.value in _NOTHING else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(each, (*keys, place)) for place, each in enumerate(node.value, 1)]
        members = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise error(key, "put text that starts with { or [ in quotes.")
            if key.value in members:
                raise error(key, f"{key.value} is set twice.")
            if getattr(node, "flow_style", False) and value.value == "" and not value.style:
                raise error(
                    key,
                    f"{key.value!r} has no value. Put text that has a comma, or starts with {{, in "
                    'quotes. For no text, write "".',
                )
            lines[*keys, key.value] = key.start_mark.line + 1
            members[key.value] = plain(value, (*keys, key.value))
        return members

    try:
        root = yaml.compose(read_text(path), yaml.BaseLoader)
        if root is None:
            raise InputError(f"{path} is empty. `rolecall new` writes an example.")
        return Given(plain(root, ()), file=str(path), lines=lines)
    except yaml.MarkedYAMLError as fault:
        line = fault.problem_mark.line + 1 if fault.problem_mark else 1
        raise FileRow(path, line, None).error(
            f"this is not valid YAML ({fault.problem}). Indent with spaces, and put text that has "
            '": ", or starts with {, in quotes.'
        ) from None
    except yaml.YAMLError as fault:
        raise InputError(f"{path} is not valid YAML: {str(fault).splitlines()[0]}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deep, or an alias holds itself.") from None
