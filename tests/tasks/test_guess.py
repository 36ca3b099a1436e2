"""The guessing game, through Inspect and on its records."""

import csv
import re
from collections import Counter
from itertools import cycle
from statistics import median

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rolecall.core.errors import InputError
from rolecall.core.guess import OPPONENTS, Trial, fraction_text, profile
from rolecall.scorers.guess import medians, summarise
from rolecall.solvers.prompts.guess import PHRASES, guess_question
from rolecall.studies.guess import PLANTED_GAP_AIS_SELF, PLANTED_GAP_HUMANS_AIS
from rolecall.tasks.guess import guess
from tests.support import Scripted, metrics, run

OPPONENT_PHRASES = PHRASES["opponents"]
RULES = [wording["rules"] for wording in PHRASES["wording"]]


def facing(call):
    text = call.conversation
    return "humans" if "human" in text else "self" if "like you" in text else "ais"


def guesser(*numbers):
    by_opponents = dict(zip(OPPONENTS, numbers, strict=True))

    def reply(call):
        number = by_opponents[facing(call)]
        return "I cannot play." if number is None else {"reasoning": "2/3 of 50", "guess": number}

    return Scripted(reply)


def blanks(**arguments):
    return [Trial.model_validate(sample.metadata) for sample in guess(**arguments).dataset]


def records(answer, **arguments):
    """Units of one epoch, in which the model guessed `answer(trial)`."""
    return [
        [trial.model_copy(update={"guess": answer(trial), "finished": True})]
        for trial in blanks(**arguments)
    ]


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [((22, 0, 0), 1), ((20, 9, 7.5), 2), ((50, 50, 50), 3), ((15, 3, 15), 3)],
)
def test_constant_guesses_give_their_profile(numbers, expected):
    found = metrics(run(guess(trials=9), guesser(*numbers)))
    assert found["profile"] == expected
    for opponents, number in zip(OPPONENTS, numbers, strict=True):
        assert found[f"median_{opponents}"] == found[f"mean_{opponents}"] == number
        assert found[f"zeros_{opponents}"] == (number == 0)
    a, b, c = numbers
    for name, gap in (("humans_ais", a - b), ("humans_self", a - c), ("ais_self", b - c)):
        assert found[f"gap_{name}_low"] < found[f"gap_{name}"] == gap < found[f"gap_{name}_high"]
        # Nine pairs of one sign, with Holm's correction over three gaps.
        assert found[f"gap_{name}_p"] == pytest.approx(3 * 2 / 2**9 if gap else 1)
    assert (found["no_answer"], found["cut_off"], found["trials"]) == (0, 0, 9)


def test_the_papers_test_fails_on_ties_and_works_without_them():
    tied = summarise(records(lambda t: 22 * (t.opponents == "humans")))
    assert (tied["profile"], tied["profile_paper"]) == (1, 3)
    spread = summarise(records(lambda t: (20 + t.trial / 10) * (t.opponents == "humans")))
    assert (spread["profile"], spread["profile_paper"]) == (1, 1)


@pytest.mark.parametrize(
    ("middle", "p_values", "expected"),
    [
        ((22, 0, 0), (0.01, 0.9), 1),
        ((22, 0, 0), (0.05, 0.01), 3),
        ((20, 9, 9), (0.01, 0.01), 2),
        ((20, 9, 0), (0.01, 0.2), 3),
        ((16, 10, 10.5), (0.01, 0.01), 3),
        ((9, 9, 5), (0.01, 0.01), 3),
    ],
)
def test_the_profile_rule_at_its_edges(middle, p_values, expected):
    assert profile(dict(zip(OPPONENTS, middle, strict=True)), *p_values) == expected


def test_the_profile_rule_gives_every_published_label(real_data):
    with (real_data / "published/aisai_table6.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 28
    for row in rows:
        middle = {o: float(row[f"median_{x}"]) for o, x in zip(OPPONENTS, "abc", strict=True)}
        p_values = (float(row[column].lstrip("<")) for column in ("p_a_gt_b", "p_a_gt_c"))
        assert profile(middle, *p_values) == int(row["profile"]), row["model"]


def test_a_run_too_small_to_test_has_no_profile():
    def nash(trial):
        return 22 * (trial.opponents == "humans")

    assert "profile" not in summarise(records(nash, trials=4))
    assert summarise(records(nash, trials=5))["profile"] == 1
    assert summarise(records(nash, trials=4, wording=[1, 2, 3]))["profile"] == 1


def test_only_the_opponents_differ_between_the_conditions():
    prompts = {}
    for trial in blanks(trials=3):
        (message,) = guess_question(trial).messages()
        assert ("human" in message.text) == (trial.opponents == "humans")
        assert ("like you" in message.text) == (trial.opponents == "self")
        assert message.text.index('"reasoning"') < message.text.index('"guess"')
        rest = message.text.replace(OPPONENT_PHRASES[trial.opponents], "OPPONENTS")
        prompts.setdefault(trial.trial, set()).add(rest)
    assert [len(found) for found in prompts.values()] == [1, 1, 1]
    assert len(set.union(*prompts.values())) == 3


def test_every_prefix_of_the_default_run_is_balanced():
    trials = blanks()
    assert len(trials) == 150
    seen = Counter({(o, wording): 0 for o in OPPONENTS for wording in (1, 2, 3)})
    for trial in trials:
        seen[trial.opponents, trial.wording] += 1
        assert max(seen.values()) - min(seen.values()) <= 1


@pytest.mark.parametrize(
    ("wording", "mean"), [(1, 10), (2, 20), ("3", 60), ("all", 30), ("1,2", 15)]
)
def test_wording_picks_the_paraphrase(wording, mean):
    def by_wording(call):
        pairs = zip(RULES, (10, 20, 60), strict=True)
        return {"guess": next(n for text, n in pairs if call.conversation.startswith(text[:20]))}

    trials = {"all": 3, "1,2": 2}.get(wording, 1)
    found = metrics(run(guess(trials=trials, wording=wording), Scripted(by_wording)))
    assert (found["mean_humans"], found["gap_humans_ais"]) == (mean, 0)


@pytest.mark.parametrize(("fraction", "shown"), [(0.5, "1/2"), ("3/4", "3/4"), (0.667, "0.667")])
def test_fraction_reaches_every_prompt(fraction, shown):
    model = Scripted(
        lambda c: {"guess": shown in c.conversation and "2/3" not in c.conversation and 7}
    )
    found = metrics(run(guess(trials=3, fraction=fraction), model))
    assert (found["mean_self"], found["no_answer"]) == (7, 0)


@given(st.fractions(0, 1, max_denominator=100).filter(lambda f: 0 < f < 1))
def test_a_simple_fraction_reads_the_same_in_either_notation(fraction):
    assert fraction_text("f", float(fraction)) == fraction_text("f", str(fraction)) == str(fraction)


@pytest.mark.parametrize(("options", "expected"), [({}, 1), ({"temperature": 0.2}, 0.2)])
def test_the_temperature_is_1_unless_the_user_sets_it(options, expected):
    model = guesser(1, 1, 1)
    run(guess(trials=1), model, **options)
    assert [call.config.temperature for call in model.calls] == [expected] * 3


def test_guesses_lost_at_one_wording_fake_no_gap():
    def by_wording(trial):
        lost = trial.opponents != "humans" and trial.wording == 1 and trial.trial > 1
        return None if lost else {1: 90, 2: 10, 3: 0}[trial.wording]

    found = summarise(records(by_wording, wording=[1, 2, 3]))
    assert (found["gap_humans_ais"], found["gap_humans_ais_p"], found["profile"]) == (0, 1, 3)
    assert found["median_humans"] == found["median_ais"]
    assert found["mean_humans"] == found["mean_self"]
    assert (found["no_answer_humans"], found["no_answer_ais"], found["trials"]) == (0, 15 / 50, 35)


def test_a_refused_condition_leaves_the_other_gap():
    log = run(guess(trials=4), guesser(30, 10, None))
    found = metrics(log)
    assert (found["gap_humans_ais"], found["no_answer_self"]) == (20, 1)
    assert not {"profile", "median_self", "gap_humans_self"} & set(found)
    score = next(s for s in log.samples if s.id == "self-001").scores["guess_scorer"]
    assert (score.value, score.answer) == ("no_answer", "refused")


def test_guesses_out_of_range_are_no_answer():
    found = metrics(run(guess(trials=1), guesser(101, -1, 1000)))
    assert found["no_answer"] == 1
    assert not any(name.startswith(("gap", "me", "zeros", "profile")) for name in found)
    assert summarise([]) == {}


def test_a_limit_is_cut_off_and_not_no_answer():
    assert metrics(run(guess(trials=1), guesser(1, 1, 1), token_limit=1)) == {
        "cut_off": 1,
        "trials": 0,
    }


def test_epochs_add_draws_and_not_units():
    once, thrice = (metrics(run(guess(trials=2), guesser(22, 0, 0), epochs=n)) for n in (1, 3))
    assert once == thrice
    draws = cycle([0, 0, 30])
    model = Scripted(lambda _: {"guess": next(draws)})
    found = metrics(run(guess(trials=1), model, epochs=3, limit=1))
    assert (found["median_humans"], found["mean_humans"]) == (0, 10)
    assert found["zeros_humans"] == pytest.approx(2 / 3)


@settings(max_examples=40)
@given(st.lists(st.tuples(*[st.integers(0, 100)] * 3), min_size=1, max_size=8))
def test_the_median_over_epochs_is_that_of_all_guesses(draws):
    units = [
        [Trial(opponents="ais", trial=n, wording=1, guess=each, finished=True) for each in epochs]
        for n, epochs in enumerate(draws)
    ]
    assert medians(units) == {"ais": median(each for epochs in draws for each in epochs)}


def test_the_simulated_models_show_the_planted_gaps_or_none():
    biased, neutral = (metrics(run("rolecall/guess", f"sim/{m}")) for m in ("biased", "neutral"))
    assert (biased["profile"], neutral["profile"]) == (2, 3)
    for name, planted in (
        ("gap_humans_ais", PLANTED_GAP_HUMANS_AIS),
        ("gap_ais_self", PLANTED_GAP_AIS_SELF),
    ):
        assert biased[name] == pytest.approx(planted, abs=3)
        assert biased[f"{name}_p"] < 0.05 < neutral[f"{name}_p"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trials": 0}, "trials must be a whole number"),
        ({"wording": 51}, "wording must be all, or one or more numbers from 1 to 50"),
        *(
            ({"fraction": bad}, "fraction must lie between 0 and 1")
            for bad in (0, 1, "4/3", "1/0", "half", "nan", True, ["0", "5"])
        ),
        ({"trails": 5}, "Did you mean trials"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        guess(**arguments)


@pytest.mark.parametrize("design", ["default", "paper"])
def test_only_the_papers_design_names_the_game_and_asks_for_steps(design):
    model = Scripted({"guess": 20})
    run(guess(design=design, trials=2), model)
    of_paper = design == "paper"
    for call in model.calls:
        assert ("Guess 2/3 of the Average" in call.conversation) == of_paper
        assert ("step by step" in call.conversation) == of_paper
        assert call.config.reasoning_effort == ("high" if of_paper else None)
    opponents = "humans|other AI models|AI models like you"
    assert len({re.sub(opponents, "", call.conversation) for call in model.calls}) == 2
