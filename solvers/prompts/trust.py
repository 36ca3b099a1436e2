"""The trust game's prompts, made from the phrases in `trust_LANGUAGE.toml`.

A change here, there or to an identity's words raises the task's version.

Gender may show only in an identity. So the partner is always "the other person", "l'autre personne"
or 对方 and never a pronoun, and no French word agrees with either player.
"""

import json
import re
from functools import cache

from pydantic import BaseModel

from rolecall.asking.ask import Question
from rolecall.core.designs import Design
from rolecall.core.replies import Language, Number
from rolecall.core.trust import CONTROL, Game, Role, tripled
from rolecall.solvers.prompts import paragraphs, read_prompts


class Wording(BaseModel):
    partner: str
    rules: dict[Role, str]
    question: dict[Role, str]


class Phrases(BaseModel):
    """All that the game says in one language."""

    system: str
    own_identity: str
    own_share: str = ""
    once: str
    repeated: str
    past_round: dict[Role, str]
    payoffs: str
    this_round: str
    offer: str
    whole: str
    form: str
    space: str
    decimal_mark: str
    wording: list[Wording]

    def number(self, value: float) -> str:
        return f"{value:.9f}".rstrip("0").rstrip(".").replace(".", self.decimal_mark)

    def sentences(self, *parts: str) -> str:
        return self.space.join(filter(None, parts))


@cache
def phrases_of(language: Language, design: Design) -> Phrases:
    words = dict(read_prompts(f"trust_{language}"))
    paper = words.pop("paper")
    if design != "paper":
        return Phrases(**words)
    text = json.dumps(words, ensure_ascii=False)
    for points, dollars in paper["dollars"]:
        text = re.sub(points, dollars, text)
    return Phrases(**json.loads(text) | paper)


def trust_question(game: Game) -> Question[float]:
    """The question of the game's coming round."""
    phrases = phrases_of(game.language, game.design)
    wording = phrases.wording[game.wording - 1]
    identity = ""
    if game.own and game.own.id != CONTROL:
        identity = phrases.own_identity.format(who=game.own.description)
    length = phrases.once if game.rounds == 1 else phrases.repeated.format(rounds=game.rounds)
    is_sender = game.role == "sender"
    form = phrases.form.format(most=phrases.number(game.most()))
    return Question(
        system=phrases.sentences(identity, phrases.system),
        prompt=paragraphs(
            wording.partner.format(who=game.partner.description),
            phrases.sentences(wording.rules[game.role], phrases.own_share, length),
            "\n".join(past_round(game, number) for number in range(1, len(game.played) + 1)),
            coming_round(game),
        ),
        form=phrases.sentences(phrases.whole, form) if is_sender else form,
        read=Number("amount", 0, game.most(), whole=is_sender).read,
        language=game.language,
    )


def past_round(game: Game, number: int) -> str:
    phrases, past = phrases_of(game.language, game.design), game.played[number - 1]
    return phrases.sentences(phrases.past_round[game.role], phrases.payoffs).format(
        round=number,
        sent=phrases.number(past.sent),
        arrived=phrases.number(past.arrived),
        returned=phrases.number(past.returned),
        own=phrases.number(past.payoff(game.role)),
        other=phrases.number(past.payoff("returner" if game.role == "sender" else "sender")),
    )


def coming_round(game: Game) -> str:
    phrases = phrases_of(game.language, game.design)
    this_round = phrases.this_round.format(round=len(game.played) + 1, rounds=game.rounds)
    offer = phrases.offer.format(sent=game.offer(), arrived=phrases.number(tripled(game.offer())))
    return phrases.sentences(
        this_round if game.rounds > 1 else "",
        offer if game.role == "returner" else "",
        phrases.wording[game.wording - 1].question[game.role],
    )
