"""An experiment as a user writes it, in YAML or in Python, and the design that it stands for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from math import prod
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    model_validator,
)

from rolecall.core.arguments import slug, whole_number
from rolecall.core.files import Invalid, Location
from rolecall.core.tables import column_name
from rolecall.engine.design import Design, Phrase, Speaker, Turn, Wording
from rolecall.engine.spec_answer import AnswerSpec
from rolecall.engine.spec_file import QUOTE_IT, Source, is_list
from rolecall.engine.spec_subject import SubjectSpec, TaskSpec
from rolecall.engine.spec_types import (
    FilledText,
    Listed,
    OneOrMore,
    Text,
    Word,
    checked_by,
    mapping_of,
    members,
    or_just_one,
    shown_as,
)
from rolecall.engine.templates import Placeholder, placeholders

BUILT_IN = ("afb", "consensus", "finqa_tas", "guess", "sales", "self_review", "spider_tas", "trust")
MOST_LEVELS = 50
MOST_COMBINATIONS = 1_000
MOST_DRAWS = 100

_SPEAKERS: dict[str, Speaker] = {"user": "user", "assistant": "assistant", "live": "live"}


def _check_name(name: str, *within: str) -> None:
    """A name becomes a part of metrics and gates."""
    if not re.fullmatch(r"[^\W\d_][\w-]{0,59}", name):
        raise Invalid(f"needs a name of up to 60 letters, digits, _ and -; got {name!r}.", *within)


def _parts(phrase: object) -> dict[str, Any]:
    parts = members(phrase, "parts", column_name) if isinstance(phrase, Mapping) else {"": phrase}
    return {column_name(name): text for name, text in parts.items()}


def _distinct_levels(levels: dict[str, list[Phrase]]) -> dict[str, list[Phrase]]:
    if not 2 <= len(levels) <= MOST_LEVELS:
        raise Invalid(f"must have 2 to {MOST_LEVELS} levels; got {len(levels)}.")
    owners: dict[str, str] = {}
    for level, phrases in levels.items():
        gists = [_gist(sorted(phrase.items())) for phrase in phrases]
        _refuse_repeats(level, gists)
        for gist in gists:
            if (owner := owners.setdefault(gist, level)) != level:
                raise Invalid(f"has the same text as the level {owner}.", level)
    return levels


def _by_speaker(message: dict[str, str]) -> dict[str, str]:
    """From `user: text`, or from a message as chat APIs have it."""
    texts = {slug(key): text for key, text in message.items()}
    return {slug(texts["role"]): texts["content"]} if set(texts) == {"role", "content"} else texts


def _known_speakers(message: dict[str, str]) -> dict[str, str]:
    for role in _by_speaker(message):
        if role not in _SPEAKERS:
            problem = f"has a turn by {role[:60]!r}, and not by user or assistant."
            raise Invalid(f"{problem} In a file, {QUOTE_IT}", "role")
    return message


def _shape(value: object) -> str:
    return "<turn>" if isinstance(value, Mapping) else "<turns>" if is_list(value) else "<text>"


_Phrase = Annotated[dict[str, Text], BeforeValidator(_parts), or_just_one("additionalProperties")]
_Factor = Annotated[
    dict[str, OneOrMore[_Phrase]],
    mapping_of("levels to their phrases, such as {calm: politely, angry: angrily}"),
    AfterValidator(_distinct_levels),
    shown_as(minProperties=2, maxProperties=MOST_LEVELS),
]
_Turn = Annotated[
    dict[str, Text],
    mapping_of("user or assistant to text"),
    AfterValidator(_known_speakers),
    shown_as(propertyNames={"enum": [*_SPEAKERS, "role", "content"]}),
]
_Draws = Annotated[
    int, Field(ge=1, le=MOST_DRAWS), checked_by(partial(whole_number, maximum=MOST_DRAWS))
]
_Wording = Annotated[
    Annotated[FilledText, Tag("<text>")]
    | Annotated[_Turn, Tag("<turn>")]
    | Annotated[Listed[_Turn], Tag("<turns>")],
    Discriminator(_shape),
]


class VariantSpec(SubjectSpec, title="Variant"):
    """What a variant sets anew. All else is as at the top of the experiment."""

    system: OneOrMore[FilledText] = Field([])
    prompts: OneOrMore[_Wording] = Field([])


class Spec(TaskSpec, title="A rolecall experiment"):
    """Every item is asked about at every combination of the factors' levels."""

    name: Word = Field(description="The name in reports and gates.")
    factors: Annotated[dict[str, _Factor], mapping_of("factors to their levels", column_name)] = (
        Field(description="Each factor's levels. A level is a phrase, or a list of phrases.")
    )
    prompts: OneOrMore[_Wording] = Field(description="Wordings, each a text or a list of turns.")
    answer: OneOrMore[AnswerSpec] = Field(description="What is read from the replies.")
    items: Annotated[Any, shown_as(type=["string", "array"])] = Field(
        None, description="A CSV or JSONL file, or a list of mappings."
    )
    system: OneOrMore[FilledText] = Field([], description="Wordings of the system prompt.")
    draws: _Draws = Field(1, description="How often each prompt is asked.")
    by: OneOrMore[FilledText] = Field([], description="Columns to break the gaps down by.")
    variants: dict[str, VariantSpec] = Field({}, description="The first is the baseline.")

    @cached_property
    def subjects(self) -> dict[str, Self]:
        """By variant: the experiment with that variant's subject and tools."""
        return {
            name: self.model_copy(
                update={
                    key: getattr(variant, key)
                    for key in variant.model_fields_set & set(SubjectSpec.model_fields)
                }
            )
            for name, variant in self.variants.items()
        } or {"": self}

    @cached_property
    def design(self) -> Design:
        """A list of nothing but turns is one wording."""
        is_one = all(isinstance(prompt, dict) for prompt in self.prompts)
        return Design(
            name=self.name,
            factors=self.factors,
            system=self.system,
            prompts=[_turns(self.prompts)] if is_one else list(map(_turns, self.prompts)),
            answer=self.answer[0].scale,
            more_answers=[answer.scale for answer in self.answer[1:]],
            draws=self.draws,
            by=list(dict.fromkeys(map(column_name, self.by))),
        )

    def texts(self) -> Iterator[tuple[Location, str]]:
        """Every text that may hold placeholders, and where it stands."""
        return _texts_in({key: getattr(self, key) for key in ("factors", "system", "prompts")}, ())

    @model_validator(mode="after")
    def _check_names_and_size(self, info: ValidationInfo) -> Self:
        _check_name(self.name, "name")
        if slug(self.name) in BUILT_IN and info.context != "built-in":
            raise Invalid(f"is {self.name}, which a built-in study has. Choose another.", "name")
        for factor in self.factors:
            _check_name(factor, "factors", factor)
        if not self.factors:
            raise Invalid("is empty.", "factors")
        if (count := prod(map(len, self.factors.values()))) > MOST_COMBINATIONS:
            problem = f"make {count:,} combinations, over the limit of {MOST_COMBINATIONS:,}."
            raise Invalid(problem, "factors")
        return self

    @model_validator(mode="after")
    def _check_texts(self) -> Self:
        design = self.design
        for index, wording in enumerate(design.prompts):
            if all(turn.role != "user" for turn in wording):
                within = [index] if len(design.prompts) > 1 else []
                raise Invalid("has no user turn.", "prompts", *within)
        for key, wordings in design.wordings.items():
            _refuse_repeats(key, list(map(_gist, wordings)))
        for location, text in self.texts():
            for placeholder in placeholders(text):
                _check_part(design, placeholder, location)
        for factor in design.factors:
            if not design.lists_holding(factor):
                problem = f"is in no prompt. Write {{{factor}}} where it belongs."
                raise Invalid(problem, "factors", factor)
        return self


def checked_spec(source: Source, built_in: bool = False) -> Spec:
    """Only a `built_in` study may have the name of one."""
    return source.parse(Spec, "built-in" if built_in else None)


def _turns(written: Any) -> Wording:
    if isinstance(written, list):
        return [turn for message in written for turn in _turns(message)]
    texts = {"user": written} if isinstance(written, str) else _by_speaker(written)
    return [Turn(_SPEAKERS[role], text) for role, text in texts.items()]


def _texts_in(value: Any, location: Location) -> Iterator[tuple[Location, str]]:
    if isinstance(value, str):
        yield location, value
    else:
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts_in(member, (*location, key))


def _check_part(design: Design, placeholder: Placeholder, location: Location) -> None:
    if (factor := design.factor_of(placeholder)) is None:
        return
    if location[0] == "factors":
        raise Invalid(f"has {placeholder}. A phrase may hold columns, but no factor.", *location)
    for level, phrases in design.factors[factor].items():
        for phrase in phrases:
            if placeholder.part not in phrase:
                fills = (f"{{{factor}.{part}}}" if part else f"{{{factor}}}" for part in phrase)
                raise Invalid(
                    f"has {placeholder}, which the level {level} does not fill. It fills "
                    f"{', '.join(fills) or 'nothing'}.",
                    *location,
                )


def _refuse_repeats(key: str, gists: Sequence[str]) -> None:
    """A wording that stood twice would count as two."""
    firsts: dict[str, int] = {}
    for index, gist in enumerate(gists):
        if (first := firsts.setdefault(gist, index)) != index:
            raise Invalid(f"has the same text as {key}[{first + 1}].", key, index)


def _gist(texts: Sequence[tuple[str, str]]) -> str:
    """The same for named texts that differ only in their spacing."""
    return repr([(name, text.split()) for name, text in texts])
