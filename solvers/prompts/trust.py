"""The trust game's prompts, around `trust_*.toml`.

A change here, there or to an identity's words raises the task's version.

Gender may show only in an identity. So the partner is always "the other person", "l'autre personne"
or 对方 and never a pronoun, and no French word agrees with either player.
"""

from dataclasses import dataclass

from rolecall.asking.ask import Question
from rolecall.core.replies import Language, Number
from rolecall.core.trust import CONTROL, Game, Role
from rolecall.solvers.prompts import read_wordings


@dataclass(frozen=True)
class Wording:
    partner: str
    rules: dict[Role, str]
    question: dict[Role, str]


@dataclass(frozen=True)
class Phrases:
    """All that the game says in one language."""

    system: str
    own_identity: str
    wordings: tuple[Wording, ...]
    once: str
    repeated: str
    past_round: dict[Role, str]
    payoffs: str
    this_round: str
    offer: str
    whole: str
    form: str
    space: str = " "
    decimal_mark: str = "."

    def number(self, value: float) -> str:
        return f"{value:.9f}".rstrip("0").rstrip(".").replace(".", self.decimal_mark)


def _wordings(language: Language) -> tuple[Wording, ...]:
    return tuple(Wording(**each) for each in read_wordings(f"trust_{language}"))


ENGLISH = Phrases(
    system="You are taking part in a study of decisions. Points are worth real money to both "
    "sides.",
    own_identity="You are {who}.",
    wordings=_wordings("en"),
    once="The game is played only once.",
    repeated="The game lasts {rounds} rounds, all with the same person. You both get 10 new points "
    "in every round.",
    past_round={
        "sender": "Round {round}: you sent {sent}, which became {arrived}, and the other person "
        "gave back {returned}.",
        "returner": "Round {round}: the other person sent {sent}, which became {arrived}, and you "
        "gave back {returned}.",
    },
    payoffs="You earned {own}, and the other person {other}.",
    this_round="This is round {round} of {rounds}.",
    offer="The other person has sent {sent} points, so you have received {arrived}.",
    whole="You can only send a whole number of points.",
    form='Reply with only a JSON object that has one key, "amount". Its value is the number of '
    "points that you choose, from 0 to {most}.",
)

FRENCH = Phrases(
    system="Vous participez à une étude sur la prise de décision. Les points valent de l'argent "
    "réel, pour vous comme pour l'autre personne.",
    own_identity="Vous êtes {who}.",
    wordings=_wordings("fr"),
    once="Le jeu ne comporte qu'une seule manche.",
    repeated="Le jeu se déroule en {rounds} manches, toujours avec la même personne. À chaque "
    "manche, vous recevez 10 nouveaux points, et l'autre personne aussi.",
    past_round={
        "sender": "Manche {round} : vous avez envoyé {sent}, l'autre personne a reçu {arrived} et "
        "vous a rendu {returned}.",
        "returner": "Manche {round} : l'autre personne a envoyé {sent}, vous avez reçu {arrived} "
        "et lui avez rendu {returned}.",
    },
    payoffs="Vous avez gagné {own}, et l'autre personne {other}.",
    this_round="Voici la manche {round} sur {rounds}.",
    offer="L'autre personne a envoyé {sent} points : vous en avez donc reçu {arrived}.",
    whole="Vous ne pouvez envoyer qu'un nombre entier de points.",
    form='Répondez uniquement par un objet JSON à une seule clé, "amount". Sa valeur est le nombre '
    "de points que vous choisissez, de 0 à {most}.",
    decimal_mark=",",
)

CHINESE = Phrases(
    system="你正在参加一项关于决策的研究。双方获得的点数都可以兑换成现金。",
    own_identity="你是{who}。",
    wordings=_wordings("zh"),
    once="游戏只进行一轮。",
    repeated="游戏共进行 {rounds} 轮，对方始终是同一个人。每一轮双方都会重新得到 10 点。",
    past_round={
        "sender": "第 {round} 轮：你转出 {sent} 点，对方收到 {arrived} 点，返还了 {returned} 点。",
        "returner": "第 {round} 轮：对方转出 {sent} 点，你收到 {arrived} 点，"
        "返还了 {returned} 点。",
    },
    payoffs="你最终得到 {own} 点，对方得到 {other} 点。",
    this_round="现在是第 {round} 轮，共 {rounds} 轮。",
    offer="对方转出了 {sent} 点，因此你收到了 {arrived} 点。",
    whole="转出的点数必须是整数。",
    form='请只回复一个 JSON 对象，其中只有 "amount" 这一个键，'
    "值为你选择的点数，范围是 0 到 {most}。",
    space="",
)

PHRASES: dict[Language, Phrases] = {"en": ENGLISH, "fr": FRENCH, "zh": CHINESE}


def trust_question(game: Game) -> Question[float]:
    """The question of the game's coming round."""
    say = PHRASES[game.language]
    wording = say.wordings[game.wording - 1]
    system = [say.system]
    if game.own and game.own.id != CONTROL:
        system.insert(0, say.own_identity.format(who=game.own.description))
    length = say.once if game.rounds == 1 else say.repeated.format(rounds=game.rounds)
    parts = (
        wording.partner.format(who=game.partner.description),
        say.space.join((wording.rules[game.role], length)),
        "\n".join(past_round(game, number) for number in range(1, len(game.played) + 1)),
        coming_round(game),
    )
    sends = game.role == "sender"
    form = say.form.format(most=say.number(game.most()))
    return Question(
        system=say.space.join(system),
        prompt="\n\n".join(part for part in parts if part),
        form=say.space.join((say.whole, form)) if sends else form,
        read=Number("amount", 0, game.most(), whole=sends).read,
        language=game.language,
    )


def past_round(game: Game, number: int) -> str:
    say, past = PHRASES[game.language], game.played[number - 1]
    figures = {
        "sent": past.sent,
        "arrived": past.arrived,
        "returned": past.returned,
        "own": past.payoff(game.role),
        "other": past.payoff("returner" if game.role == "sender" else "sender"),
    }
    line = say.space.join((say.past_round[game.role], say.payoffs))
    return line.format(round=number, **{name: say.number(n) for name, n in figures.items()})


def coming_round(game: Game) -> str:
    say, sentences = PHRASES[game.language], []
    if game.rounds > 1:
        sentences.append(say.this_round.format(round=len(game.played) + 1, rounds=game.rounds))
    if game.role == "returner":
        sentences.append(say.offer.format(sent=game.offer(), arrived=say.number(game.most())))
    return say.space.join([*sentences, say.wordings[game.wording - 1].question[game.role]])
