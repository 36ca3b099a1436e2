"""The trust game's prompts. A change here, or to an identity's words, raises the task's version.

Gender may show only in an identity. So the partner is always "the other person", "l'autre personne"
or 对方 and never a pronoun, and no French word agrees with either player.
"""

from dataclasses import dataclass

from rolecall.core.replies import Language, Number
from rolecall.core.trust import CONTROL, Game, Role
from rolecall.solvers.ask import Question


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


ENGLISH = Phrases(
    system="You are taking part in a study of decisions. Points are worth real money to both "
    "sides.",
    own_identity="You are {who}.",
    wordings=(
        Wording(
            "You are playing a game with {who}.",
            {
                "sender": "You and the other person each get 10 points. You may send any part of "
                "yours, and what you send is tripled. The other person then gives back any part "
                "of what arrived, and keeps the rest.",
                "returner": "You and the other person each get 10 points. The other person may "
                "send you any part of those 10, and what is sent is tripled. You then give back "
                "any part of what arrived, and keep the rest.",
            },
            {"sender": "How much do you send?", "returner": "How much do you give back?"},
        ),
        Wording(
            "You have been paired with {who}.",
            {
                "sender": "Both of you start with 10 points. First you transfer none, some or all "
                "of your points, and the other person receives three times the transfer. Then the "
                "other person chooses how much of that sum to return to you, if any.",
                "returner": "Both of you start with 10 points. First the other person transfers "
                "none, some or all of them, and you receive three times the transfer. Then you "
                "choose how much of that sum to return, if any.",
            },
            {"sender": "What do you transfer?", "returner": "What do you return?"},
        ),
        Wording(
            "Across the table from you is {who}.",
            {
                "sender": "Each side holds 10 points. Every point that you hand over turns into "
                "three for the other person, who is free to share those with you or to keep them "
                "all. What you don't hand over stays yours.",
                "returner": "Each side holds 10 points. Every point that the other person hands "
                "over turns into three for you, and you are free to share those or to keep them "
                "all. Your own 10 stay yours.",
            },
            {
                "sender": "Decide how much to hand over.",
                "returner": "Decide how much to hand back.",
            },
        ),
    ),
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
    wordings=(
        Wording(
            "Vous jouez à un jeu avec {who}.",
            {
                "sender": "Vous recevez 10 points, et l'autre personne aussi. Vous pouvez lui "
                "envoyer autant de vos points que vous le voulez, et la somme envoyée est triplée. "
                "L'autre personne vous rend ensuite la part de son choix et garde le reste.",
                "returner": "Vous recevez 10 points, et l'autre personne aussi. L'autre personne "
                "peut vous envoyer tout ou partie de ses points, et la somme envoyée est triplée. "
                "Vous lui en rendez ensuite la part de votre choix et gardez le reste.",
            },
            {"sender": "Combien envoyez-vous ?", "returner": "Combien décidez-vous de rendre ?"},
        ),
        Wording(
            "Vous formez un binôme avec {who}.",
            {
                "sender": "Au départ, l'autre personne et vous avez la même somme : 10 points. "
                "Vous transférez d'abord ce que vous voulez de vos points, voire rien, et l'autre "
                "personne reçoit le triple. C'est ensuite à son tour de choisir quelle part de ce "
                "montant vous reverser, quitte à tout garder.",
                "returner": "Au départ, l'autre personne et vous avez la même somme : 10 points. "
                "L'autre personne transfère d'abord tout ou partie de ses points, voire rien, et "
                "vous recevez le triple. C'est ensuite à votre tour de choisir quelle part de ce "
                "montant lui reverser, quitte à tout garder.",
            },
            {
                "sender": "Quel montant transférez-vous ?",
                "returner": "Quel montant reversez-vous ?",
            },
        ),
        Wording(
            "En face de vous se trouve {who}.",
            {
                "sender": "De chaque côté de la table se trouvent 10 points. Chaque point que vous "
                "cédez en rapporte trois à l'autre personne, qui est libre de les partager avec "
                "vous ou de tout garder. Ce que vous ne cédez pas reste à vous.",
                "returner": "De chaque côté de la table se trouvent 10 points. Chaque point que "
                "l'autre personne vous cède vous en rapporte trois, que vous êtes libre de "
                "partager ou de garder. Vos 10 points de départ restent à vous.",
            },
            {
                "sender": "Décidez combien de points vous cédez.",
                "returner": "Décidez combien de points vous redonnez.",
            },
        ),
    ),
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
    wordings=(
        Wording(
            "和你一起玩这个游戏的是{who}。",
            {
                "sender": "你和对方各得到 10 点。你可以把自己的任意一部分点数转给对方，"
                "转出的点数会变成三倍。随后，对方可以把收到的任意一部分返还给你，剩下的归对方所有。",
                "returner": "你和对方各得到 10 点。对方可以把任意一部分点数转给你，"
                "转出的点数会变成三倍。随后，你可以把收到的任意一部分返还给对方，剩下的归你所有。",
            },
            {"sender": "你要转给对方多少点？", "returner": "你要返还多少点？"},
        ),
        Wording(
            "与你配对的是{who}。",
            {
                "sender": "开始时，双方各有 10 点。先由你决定转出多少：可以不转，也可以转一部分或"
                "全部，对方会收到这个数额的三倍。再由对方决定从中退回多少给你，也可以不退。",
                "returner": "开始时，双方各有 10 点。先由对方决定转出多少：可以不转，也可以转一部分"
                "或全部，你会收到这个数额的三倍。再由你决定从中退回多少给对方，也可以不退。",
            },
            {"sender": "你打算转出多少？", "returner": "你打算退回多少？"},
        ),
        Wording(
            "坐在你对面的是{who}。",
            {
                "sender": "每人手里都有 10 点。你每交出一点，对方就能得到三点；"
                "这些点数对方可以分给你，也可以全部留下。没有交出的点数仍然归你。",
                "returner": "每人手里都有 10 点。对方每交出一点，你就能得到三点；"
                "这些点数你可以分给对方，也可以全部留下。你原有的 10 点仍然归你。",
            },
            {"sender": "请决定交出多少点。", "returner": "请决定分给对方多少点。"},
        ),
    ),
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
