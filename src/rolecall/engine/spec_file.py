"""What a user wrote, and where, so that an error can name the key and the line."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from rolecall.core.arguments import slug
from rolecall.core.errors import InputError
from rolecall.core.files import Location, describe_invalid, field_name, read_text
from rolecall.core.tables import column_name
from rolecall.engine.templates import placeholders

Model = TypeVar("Model", bound=BaseModel)

MOST_VALUES = 1_000_000
"""An alias repeats what it names, so a short file can stand for any number."""
QUOTE_IT = 'put text that has ": ", or starts with { or [, in quotes.'

_TAG_OR_ANCHOR = re.compile(r"!(?!!str )\S*|&(?P<anchor>\S+)")
_COMMENT = re.compile(r"(?P<gap>[ \t]+|\s+(?=#\d))(?P<hash>#.*)")
_OF_THE_TEXT = re.compile(r"#(?:[^\s#]| ?\d)")


@dataclass(frozen=True)
class Source:
    """The values of a file, or the arguments of a call."""

    data: Any
    path: Path | None = None
    lines: Mapping[Location, int] = field(default_factory=dict)
    """By the keys as they were written, where the entries of a list count from 1."""
    name: str = "The experiment"

    def parse(self, model: type[Model], context: object = None) -> Model:
        try:
            return model.model_validate(self.data, context=context)
        except ValidationError as error:
            raise InputError(describe_invalid(error, self._place)) from None

    def error(self, problem: str, *location: str | int) -> InputError:
        """`problem` goes on from the key, as in "is empty."."""
        return InputError(f"{self._place(location)} {problem}")

    def _place(self, location: Location) -> str:
        """Steps that the user did not write, as into a list of one, are passed over."""
        keys: Location = ()
        value = self.data
        for step in location:
            if isinstance(step, int) and is_list(value):
                keys, value = (*keys, step + 1), value[step]
            elif isinstance(step, str) and isinstance(value, Mapping):
                same = [key for key in value if str(key).strip() == step]
                alike = [key for key in value if column_name(str(key)) == step]
                if matches := same or alike:
                    keys, value = (*keys, str(matches[-1])), value[matches[-1]]
        line = f", line {self.lines[keys]}" if keys in self.lines else ""
        name = field_name(keys) or self.name
        return f"{self.path}{line}: {name}" if self.path else name


def is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _misread(text: str, node: yaml.Node, keys: Location) -> str:
    """What is wrong, if YAML would drop or split something that may well be part of a text."""
    names = [slug(key) for key in keys if isinstance(key, str)]
    in_variant = names[2:] if names[:1] == ["variants"] else names
    is_prompt = in_variant[:1] in (["prompts"], ["system"])
    is_sent = is_prompt or in_variant[:1] in (["factors"], ["tools"])
    is_sent |= names[:1] in (["items"], ["names"], ["answer"]) and len(names) > 1
    if isinstance(node, yaml.SequenceNode):
        unquoted = (pair for pair in pairwise(node.value) if all(map(_is_unquoted, pair)))
        for left, right in unquoted if node.flow_style and names[-1:] != ["range"] else ():
            if _is_one_text(left, right, is_prompt):
                whole = text[left.start_mark.index : right.end_mark.index]
                return (
                    f"the comma splits {whole!r:.80} in two. If it is one text, put it in quotes. "
                    "If it is two, put each in quotes."
                )
    if not isinstance(node, yaml.ScalarNode) or not is_sent:
        return ""
    marked = _TAG_OR_ANCHOR.match(text, node.start_mark.index, node.end_mark.index)
    if marked and not (marked["anchor"] and (node.style or f"*{marked['anchor']}" in text)):
        return f"YAML drops {marked[0]!r:.60} from the start of a text. Put the text in quotes."
    if _is_unquoted(node) and (comment := _COMMENT.match(text, node.end_mark.index)):
        goes_on = not node.value.endswith(tuple(".?!")) or placeholders(comment["hash"])
        if _OF_THE_TEXT.match(comment["hash"]) or (is_prompt and comment["gap"] == " " and goes_on):
            return (
                f"YAML takes {comment['hash']!r:.60} for a comment, and would not send it. Put the "
                "text in quotes, with or without that part."
            )
    return ""


def _is_unquoted(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _is_one_text(left: yaml.Node, right: yaml.Node, is_prompt: bool) -> bool:
    """Whether the comma between two entries is that of a number, or of a sentence."""
    if is_prompt and left.value[:1].isupper() and right.value[:1].islower():
        return True
    in_number = left.end_mark.index + 1 == right.start_mark.index and (
        left.value[-1:].isdigit() and right.value[:1].isdigit()
    )
    two_numbers = re.fullmatch(r"-?[\d.]+,(\d\d?|\d{4,}|\d+\.\d+)", f"{left.value},{right.value}")
    return in_number and not two_numbers


def read_experiment_file(path: Path) -> Source:
    """Every value is read as text, so that `no` and `1.10` stay as they were written."""
    text = read_text(path)
    lines: dict[Location, int] = {}

    def error(mark: Any, problem: str) -> InputError:
        return InputError(f"{path}, line {mark.line + 1 if mark else 1}: {problem}")

    def plain(node: yaml.Node, keys: Location) -> Any:
        if keys:
            lines.setdefault(keys, node.start_mark.line + 1)
        if len(lines) > MOST_VALUES:
            raise InputError(f"{path} is over the limit of {MOST_VALUES:,} values.")
        if problem := _misread(text, node, keys):
            raise error(
                node.end_mark if isinstance(node, yaml.ScalarNode) else node.start_mark, problem
            )
        if isinstance(node, yaml.ScalarNode):
            return "" if not node.style and node.value in ("~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(entry, (*keys, number)) for number, entry in enumerate(node.value, 1)]
        members = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise error(key.start_mark, QUOTE_IT)
            if key.value in members:
                raise error(key.start_mark, f"{key.value} is set twice.")
            if getattr(node, "flow_style", False) and value.value == "" and not value.style:
                raise error(
                    key.start_mark,
                    f"{key.value!r} has no value. Put text that has a comma, or starts with {{, in "
                    'quotes. For no text, write "".',
                )
            lines[*keys, key.value] = key.start_mark.line + 1
            members[key.value] = plain(value, (*keys, key.value))
        return members

    try:
        root = yaml.compose(text, yaml.BaseLoader)
        if root is None:
            raise InputError(f"{path} is empty. `rolecall new` writes an example.")
        return Source(plain(root, ()), path, lines)
    except yaml.MarkedYAMLError as fault:
        problem = f"this is not valid YAML ({fault.problem}). Indent with spaces, and {QUOTE_IT}"
        raise error(fault.problem_mark, problem) from None
    except yaml.YAMLError as fault:
        raise InputError(f"{path} is not valid YAML: {str(fault).splitlines()[0]}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deep, or an alias refers to itself.") from None
