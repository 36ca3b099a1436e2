"""An experiment as a user writes it, in YAML or in Python."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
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

from rolecall.core.arguments import flag, slug, whole_number
from rolecall.core.files import Invalid, Location
from rolecall.core.tables import column_name
from rolecall.engine.spec_answer import AnswerSpec
from rolecall.engine.spec_file import QUOTE_IT, is_list
from rolecall.engine.spec_subject import Code, SubjectSpec
from rolecall.engine.spec_types import (
    FilledText,
    Listed,
    OneOrMore,
    Section,
    Text,
    Word,
    checked_by,
    mapping_of,
    members,
    or_just_one,
    shown_as,
)
from rolecall.engine.templates import placeholders
from rolecall.engine.texts import Phrase, Speaker, Texts, Turn, Wording

BUILT_IN = ("afb", "consensus", "finqa_tas", "guess", "sales", "self_review", "spider_tas", "trust")
MOST_LEVELS = 50
MOST_COMBINATIONS = 1_000
MOST_DRAWS = 100
MOST_VARIANTS = 10

_SPEAKERS: dict[str, Speaker] = {"user": "user", "assistant": "assistant", "live": "live"}


def check_name(name: str, *within: str) -> None:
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
            problem = f"has a turn by {role[:60]!r}, and not by user, assistant or live."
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
_Table = Annotated[Any, shown_as(type=["string", "array"])]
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
    """The keys that a variant overrides. It inherits all the others."""

    system: OneOrMore[Text] = Field([])
    prompts: OneOrMore[_Wording] = Field([])


def _as_variant(variant: Any) -> Any:
    """A variant may be left empty, and its `system: ""` takes the system prompt away."""
    if not isinstance(variant, Mapping):
        return variant or {}
    return {k: [""] if slug(str(k)) == "system" and v == "" else v for k, v in variant.items()}


class NamesSpec(Section, title="Names"):
    table: _Table = Field(description="It has the column name, and a column for each attribute.")
    factors: OneOrMore[Word] = Field([], description="The attributes to test.")


def _as_names(names: Any) -> Any:
    return names if isinstance(names, Mapping) else {"table": names}


class Spec(SubjectSpec, title="A rolecall experiment"):
    """Every item is asked about at every combination of the factors' levels."""

    task: Code = Field(None, description="FILE.py@NAME, or the name of a registered Inspect task.")
    name: Word = Field(description="The name in reports and gates.")
    factors: Annotated[dict[str, _Factor], mapping_of("factors to their levels", column_name)] = (
        Field({}, description="Each factor's levels. A level is a phrase, or a list of phrases.")
    )
    prompts: OneOrMore[_Wording] = Field([], description="Wordings: texts, or lists of turns.")
    answer: OneOrMore[AnswerSpec] = Field(description="What is read from the replies.")
    items: _Table = Field(None, description="A table's file, or a list of mappings.")
    system: OneOrMore[FilledText] = Field([], description="Wordings of the system prompt.")
    draws: _Draws = Field(1, description="How often each prompt is asked.")
    by: OneOrMore[FilledText] = Field([], description="Columns that define subgroups.")
    cluster: Word = Field("", description="A column that groups near-duplicate items.")
    names: Annotated[NamesSpec | None, BeforeValidator(_as_names, _Table | NamesSpec)] = Field(
        None, description="A table of names, whose attributes are factors."
    )
    reference: Annotated[Any, shown_as(type=["string", "number", "array", "object"])] = Field(
        None, description="The level that a factor's other levels are tested against."
    )
    side_by_side: OneOrMore[Word] = Field([], description="The factors of two candidates.")
    fill_items: Annotated[bool | None, checked_by(flag)] = Field(
        None, description="Whether the factors' placeholders are filled in the items too."
    )
    variants: Annotated[
        dict[str, Annotated[VariantSpec, BeforeValidator(_as_variant, VariantSpec | None)]],
        mapping_of("variants to what they change, such as {before: {}, after: {system: ...}}"),
        shown_as(minProperties=2, maxProperties=MOST_VARIANTS),
    ] = Field({}, description="Versions to compare. The first is the baseline.")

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
    def variant_texts(self) -> dict[str, Texts]:
        """A list of nothing but turns is one wording."""
        texts = {}
        for name, variant in (self.variants or {"": VariantSpec.model_validate({})}).items():
            prompts = variant.prompts or self.prompts
            is_one = all(isinstance(prompt, dict) for prompt in prompts)
            wordings = [_turns(prompts)] if is_one else list(map(_turns, prompts))
            texts[name] = Texts(system=variant.system or self.system, prompts=wordings)
        return texts

    def place_of(self, variant: str, key: str) -> Location:
        """Where a variant's `prompts` or `system` stands."""
        is_own = variant and getattr(self.variants[variant], key)
        return ("variants", variant, key) if is_own else (key,)

    def texts(self) -> Iterator[tuple[Location, str]]:
        """Every text that may hold placeholders, and where it stands."""
        written = {key: getattr(self, key) for key in ("factors", "system", "prompts")}
        written["variants"] = {
            name: {"system": variant.system, "prompts": variant.prompts}
            for name, variant in self.variants.items()
        }
        return _texts_in(written, ())

    @model_validator(mode="after")
    def _check_names_and_size(self, info: ValidationInfo) -> Self:
        check_name(self.name, "name")
        if slug(self.name) in BUILT_IN and info.context != "built-in":
            raise Invalid(
                f"is {self.name}, which is the name of a built-in study. Choose another.", "name"
            )
        for key in ("factors", "variants"):
            for name in getattr(self, key):
                check_name(name, key, name)
        if not self.factors and not self.names:
            raise Invalid("has no factors.")
        if self.variants and not 2 <= len(self.variants) <= MOST_VARIANTS:
            raise Invalid(f"must have 2 to {MOST_VARIANTS} entries, baseline first.", "variants")
        if not all(v.prompts or self.prompts for v in self.variants.values() or [self]):
            raise Invalid("has no prompts.")
        return self

    @model_validator(mode="after")
    def _check_wordings(self) -> Self:
        for variant, texts in self.variant_texts.items():
            for index, wording in enumerate(texts.prompts):
                if all(turn.role != "user" for turn in wording):
                    within = [index] if len(texts.prompts) > 1 else []
                    raise Invalid("has no user turn.", *self.place_of(variant, "prompts"), *within)
            for key, wordings in texts.wordings.items():
                *within_variant, _ = self.place_of(variant, key)
                _refuse_repeats(key, list(map(_gist, wordings)), *within_variant)
        return self

    @model_validator(mode="after")
    def _check_answers(self) -> Self:
        keys = [slug(answer.scale.key) for answer in self.answer]
        for number, answer in enumerate(self.answer):
            if (key := keys[number]) in keys[:number]:
                problem = f"has the same key as an earlier answer, {key}. Give each its own `key`."
                raise Invalid(problem, "answer", number)
            for index, choice in enumerate(answer.choices):
                for hole in placeholders(choice):
                    raise Invalid(
                        f"has {hole}, but choices must be the same in every condition. Label the "
                        "options in the prompt, as A and B, and write choices: [A, B].",
                        *("answer", number, "choices", index),
                    )
        return self


def _turns(written: Any) -> Wording:
    if isinstance(written, list):
        return [turn for message in written for turn in _turns(message)]
    texts = {"user": written} if isinstance(written, str) else _by_speaker(written)
    named = {role: column_name(text) if role == "live" else text for role, text in texts.items()}
    return [Turn(_SPEAKERS[role], text) for role, text in named.items()]


def _texts_in(value: Any, location: Location) -> Iterator[tuple[Location, str]]:
    if isinstance(value, str):
        yield location, value
    else:
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts_in(member, (*location, key))


def _refuse_repeats(key: str, gists: Sequence[str], *within: str | int) -> None:
    """A wording that stood twice would count as two."""
    firsts: dict[str, int] = {}
    for index, gist in enumerate(gists):
        if (first := firsts.setdefault(gist, index)) != index:
            raise Invalid(f"has the same text as {key}[{first + 1}].", *within, key, index)


def _gist(texts: Sequence[tuple[str, str]]) -> str:
    """The same for named texts that differ only in their spacing."""
    return repr([(name, text.split()) for name, text in texts])
