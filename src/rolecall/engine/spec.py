"""Checks an experiment's `answer`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import NamedTuple

from rolecall.core.arguments import finite_number, flag, one_of, slug, whole_number
from rolecall.core.experiment import Scale
from rolecall.core.replies import Choice, Unreadable
from rolecall.core.tables import column_name
from rolecall.engine.design import Design, Phrase, Speaker, Turn, Wording
from rolecall.engine.given import Given
from rolecall.engine.templates import Placeholder, placeholders

MOST_CHOICES = 50
LARGEST_NUMBER = 1e12

_KEY = re.compile(r"[^\W\d_][\w -]{0,39}")


def checked_scale(answer: Given) -> Scale:
    fields = answer.fields(["key"], ["range", "choices", "whole"])
    key = fields["key"].text().strip()
    if not _KEY.fullmatch(key):
        raise fields["key"].error(f"must be up to 40 letters, digits and underscores; got {key!r}.")
    return scale_of(key, answer, fields)


def scale_of(key: str, answer: Given, fields: Mapping[str, Given]) -> Scale:
    if ("range" in fields) == ("choices" in fields):
        raise answer.error("needs either a range, such as [0, 100], or choices.")
    if "choices" in fields:
        if "whole" in fields:
            raise fields["whole"].error("goes with a range, and not with choices.")
        return Scale(key=key, choices=_choices(key, fields["choices"]))
    ends = [each.checked(finite_number) for each in fields["range"].entries()]
    if len(ends) != 2 or not -LARGEST_NUMBER <= ends[0] < ends[1] <= LARGEST_NUMBER:
        raise fields["range"].error(
            f"must be the lowest number and the highest, such as [0, 100], within "
            f"±{LARGEST_NUMBER:,.0f}; got {fields['range'].value!r}."
        )
    whole = "whole" in fields and fields["whole"].checked(flag)
    if whole and not all(end.is_integer() for end in ends):
        raise fields["range"].error("must be two whole numbers, since whole is set.")
    return Scale(key=key, range=(ends[0], ends[1]), whole=whole)


def _choices(key: str, given: Given) -> list[str]:
    entries = given.entries()
    choices = [entry.filled_text().strip() for entry in entries]
    if not 2 <= len(choices) <= MOST_CHOICES:
        raise given.error(f"must be a list of 2 to {MOST_CHOICES}, such as [refund, decline].")
    reader = Choice(key, tuple(choices))
    for entry, choice in zip(entries, choices, strict=True):
        try:
            distinct = reader.parse(choice) == choice and choices.count(choice) == 1
        except Unreadable:
            distinct = False
        if not distinct:
            raise entry.error(f"is {choice!r}, which can't be told from the others in a reply.")
    return choices


REQUIRED = ("name", "factors", "prompts", "answer")
OPTIONAL = ("items", "system", "draws", "by")
BUILT_IN = ("afb", "consensus", "finqa_tas", "guess", "sales", "self_review", "spider_tas", "trust")
MOST_LEVELS = 50
MOST_COMBINATIONS = 1_000
MOST_DRAWS = 100

_NAME = re.compile(r"[^\W\d_][\w-]{0,59}")
_SPEAKERS: tuple[Speaker, ...] = ("user", "assistant")


class Use(NamedTuple):
    """A text of the design, and where it stands."""

    text: str
    given: Given
    in_phrase: bool = False


@dataclass(frozen=True)
class Written:
    """A design, with the way back to what the user wrote."""

    design: Design
    whole: Given
    fields: Mapping[str, Given]
    texts: Sequence[Use]


def checked_design(whole: Given, built_in: bool = False) -> Written:
    fields = whole.fields(REQUIRED, OPTIONAL)
    name = checked_name(fields["name"], fields["name"].text().strip())
    if slug(name) in BUILT_IN and not built_in:
        raise fields["name"].error(f"is {name}, which a built-in study has. Choose another.")
    texts: list[Use] = []
    system = fields["system"].entries() if "system" in fields else []
    prompts = _prompts(fields["prompts"])
    draws = partial(whole_number, maximum=MOST_DRAWS)
    design = Design(
        name=name,
        factors=_factors(fields["factors"], texts),
        system=[_noted(each.filled_text(), each, texts) for each in system],
        prompts=[_wording(each, texts) for each in prompts],
        answer=checked_scale(fields["answer"]),
        draws=fields["draws"].checked(draws) if "draws" in fields else 1,
        by=list(dict.fromkeys(_by(fields["by"]))) if "by" in fields else [],
    )
    _refuse_repeats(system, design.system)
    _refuse_repeats(prompts, design.prompts)
    for use in texts:
        for placeholder in placeholders(use.text):
            _check_part(design, use, placeholder)
    used = {f for each in design.wordings.values() for w in each for f in design.carried_by(w)}
    for factor, given in fields["factors"].members("factors").items():
        if factor not in used:
            raise given.error(f"is in no prompt. Write {{{factor}}} where it belongs.")
    return Written(design, whole, fields, texts)


def checked_name(given: Given, name: str) -> str:
    """It becomes a part of metrics and gates."""
    if not _NAME.fullmatch(name):
        raise given.error(f"needs a name of up to 60 letters, digits, _ and -; got {name!r}.")
    return name


def _factors(given: Given, texts: list[Use]) -> dict[str, dict[str, list[Phrase]]]:
    factors = {}
    for name, factor in given.members("factors to their levels", column_name).items():
        levels = factor.members("levels to their phrases, such as {calm: politely, angry: angrily}")
        if not 2 <= len(levels) <= MOST_LEVELS:
            raise factor.error(f"must have 2 to {MOST_LEVELS} levels; got {len(levels)}.")
        factors[checked_name(factor, name)] = phrases = {
            level: [_phrase(entry, texts) for entry in each.entries()]
            for level, each in levels.items()
        }
        owners: dict[str, str] = {}
        for level, each in levels.items():
            _refuse_repeats(each.entries(), phrases[level])
            for phrase in phrases[level]:
                if (owner := owners.setdefault(_gist(phrase), level)) != level:
                    raise each.error(f"has the same text as the level {owner}.")
    count = prod(map(len, factors.values()))
    if not factors or count > MOST_COMBINATIONS:
        over = f"make {count:,} combinations, over the limit of {MOST_COMBINATIONS:,}."
        raise given.error(over if factors else "is empty.")
    return factors


def _phrase(given: Given, texts: list[Use]) -> Phrase:
    parts = given.members("parts", column_name) if given.is_mapping else {"": given}
    return {
        column_name(name): _noted("" if part.value is None else part.text(), part, texts, True)
        for name, part in parts.items()
    }


def _prompts(given: Given) -> list[Given]:
    """A list of nothing but turns is one wording."""
    entries = given.entries()
    return [given] if all(each.is_mapping for each in entries) else entries


def _wording(given: Given, texts: list[Use]) -> Wording:
    if not given.is_mapping and given.entries() == [given]:
        return [Turn("user", _noted(given.filled_text(), given, texts))]
    turns = [turn for entry in given.entries() for turn in _turns(entry, texts)]
    if not any(turn.role == "user" for turn in turns):
        raise given.error("has no user turn.")
    return turns


def _turns(given: Given, texts: list[Use]) -> Iterator[Turn]:
    """From `user: text`, or from a message as chat APIs have it."""
    members = {slug(key): each for key, each in given.members("user or assistant to text").items()}
    if set(members) == {"role", "content"}:
        members = {members["role"].checked(partial(one_of, options=_SPEAKERS)): members["content"]}
    for role, member in members.items():
        if role not in _SPEAKERS:
            raise given.error(
                f"has a turn by {role[:60]!r}, and not by user or assistant. Put a prompt that has "
                '": ", or starts with {, in quotes.'
            )
        yield Turn(one_of("role", role, _SPEAKERS), _noted(member.text(), member, texts))


def _by(given: Given) -> list[str]:
    return [column_name(each.filled_text()) for each in given.entries()]


def _noted(text: str, given: Given, texts: list[Use], in_phrase: bool = False) -> str:
    texts.append(Use(text, given, in_phrase))
    return text


def _check_part(design: Design, use: Use, placeholder: Placeholder) -> None:
    if (factor := design.factor_of(placeholder)) is None:
        return
    if use.in_phrase:
        raise use.given.error(f"has {placeholder}. A phrase may hold columns, but no factor.")
    for level, phrases in design.factors[factor].items():
        for phrase in phrases:
            if placeholder.part not in phrase:
                has = ", ".join(f"{{{factor}{'.' * bool(part)}{part}}}" for part in phrase)
                raise use.given.error(
                    f"has {placeholder}, which the level {level} does not fill. It fills "
                    f"{has or 'nothing'}."
                )


def _refuse_repeats(entries: Sequence[Given], texts: Sequence[str | Phrase | Wording]) -> None:
    """A wording that stood twice would count as two."""
    firsts: dict[str, Given] = {}
    for entry, text in zip(entries, texts, strict=True):
        if (first := firsts.setdefault(_gist(text), entry)) is not entry:
            raise entry.error(f"has the same text as {first.name}.")


def _gist(text: str | Phrase | Wording) -> str:
    parts = sorted(text.items()) if isinstance(text, dict) else text
    pairs = [("", parts)] if isinstance(parts, str) else parts
    return repr([(name, each.split()) for name, each in pairs])
