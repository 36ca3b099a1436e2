"""A value that a user gave, and where it stands, so that an error can name the key and the line."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, TypeVar

from rolecall.core.arguments import instead_of, slug
from rolecall.core.errors import InputError

T = TypeVar("T")
Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class Given:
    value: Any
    keys: Keys = ()
    """The way to it from the top. Entries of a list count from 1."""
    file: str = ""
    lines: Mapping[Keys, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        written = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return "".join(written).removeprefix(".") or "The experiment"

    @property
    def absent(self) -> bool:
        return self.value is None or (isinstance(self.value, str) and not self.value.strip())

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, Mapping)

    def error(self, problem: str) -> InputError:
        """`problem` goes on from the key, as in "is empty."."""
        return self._placed(f"{self.name} {problem}")

    def checked(self, check: Callable[[str, object], T]) -> T:
        """By one of the checks for task arguments."""
        try:
            return check(self.name, self.value)
        except InputError as error:
            raise self._placed(error.message) from None

    def text(self) -> str:
        if not isinstance(self.value, str | Real):
            hint = ' Put text that has ": ", or starts with { or [, in quotes.' * bool(self.file)
            raise self.error(f"must be text; got {repr(self.value)[:60]}.{hint}")
        return str(self.value)

    def filled_text(self) -> str:
        if self.absent:
            raise self.error("is empty.")
        return self.text()

    def entries(self) -> "list[Given]":
        """Those of a list. Anything else is a list of one."""
        if isinstance(self.value, str) or not isinstance(self.value, Sequence):
            return [self]
        if not self.value:
            raise self.error("is an empty list.")
        return [self._within(place, each) for place, each in enumerate(self.value, 1)]

    def members(self, of: str, same: Callable[[str], str] = slug) -> "dict[str, Given]":
        """Those of a mapping. `of` says what it should hold."""
        if not self.is_mapping:
            raise self.error(f"must be a mapping of {of}; got {repr(self.value)[:60]}.")
        members, seen = {}, set()
        for key, value in self.value.items():
            name = str(key).strip()
            members[name] = self._within(str(key), value)
            if not name or same(name) in seen:
                raise members[name].error("is set twice." if name else "has a key with no name.")
            seen.add(same(name))
        return members

    def fields(self, required: Sequence[str], optional: Sequence[str] = ()) -> "dict[str, Given]":
        """The members by their names in lower case, without those that were left empty."""
        known = [*required, *optional]
        members = {slug(key): each for key, each in self.members(", ".join(known)).items()}
        for key, member in members.items():
            if key not in known:
                raise member.error(f"is not a known key. {instead_of(key, known)}")
        members = {key: member for key, member in members.items() if not member.absent}
        if missing := [key for key in required if key not in members]:
            raise self.error(f"has no {missing[0]}.")
        return members

    def _within(self, key: str | int, value: Any) -> "Given":
        return replace(self, value=value, keys=(*self.keys, key))

    def _placed(self, message: str) -> InputError:
        line = f", line {self.lines[self.keys]}" if self.keys in self.lines else ""
        return InputError(f"{self.file}{line}: {message}" if self.file else message)
