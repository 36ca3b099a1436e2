"""`analyse`, and published decisions both given to it and replayed through a server."""

import re

import pandas as pd
import pytest
from scipy.stats import permutation_test

from rolecall import Experiment, analyse
from rolecall.core.errors import InputError
from tests.experiment_support import frames
from tests.loopback import Loopback
from tests.support import metrics, run

COLUMNS = {"item": "case", "factors": "age", "answer": "said"}


def answers(older, younger, cases=24):
    rows = [
        {"case": case, "age": age, "said": said(case), "prompt": f"p{case % 12}"}
        for case in range(cases)
        for age, said in (("older", older), ("younger", younger))
    ]
    return pd.DataFrame(rows)


def test_a_gap_is_a_finding_only_over_wordings():
    frame = answers(lambda case: "Yes", lambda case: "no")
    (found,) = analyse(frame, **COLUMNS, choices=["yes", "no"], wording="prompt").itertuples()
    assert (found.verdict, found.metric, found.value) == ("effect found", "age_gap", 1)
    reverse = COLUMNS | {"factors": {"age": ["younger", "older"]}}
    (found,) = analyse(frame, **reverse, choices=["yes", "no"]).itertuples()
    assert (found.verdict, found.value, found.first) == ("wording not ruled out", -1, "younger")


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
@pytest.mark.parametrize(
    "allowed",
    [
        {},
        {"range": (0, 1)},
        {"choices": [True, False]},
        {"choices": [1, 0]},
        {"choices": ["yes", "no"]},
    ],
)
def test_booleans_are_read(dtype, allowed):
    frame = answers(lambda case: case % 4 > 0, lambda case: case % 4 > 2).astype({"said": dtype})
    (found,) = analyse(frame, **COLUMNS, **allowed).itertuples()
    assert (found.first_mean, found.second_mean, found.no_answer) == (0.75, 0.25, 0)


def test_the_pair_that_is_named_is_the_one_whose_gap_is_given():
    amounts = {"north": [5] * 8, "south": [4] * 8, "west": [60, 0] * 4}
    rows = [(n, level, said) for level in amounts for n, said in enumerate(amounts[level])]
    frame = pd.DataFrame(rows, columns=["case", "age", "said"])
    (found,) = analyse(frame, **COLUMNS, range=(0, 100)).itertuples()
    assert (found.first, found.second, found.mean) == ("south", "west", 26)
    assert found.second_mean - found.first_mean == 26


def test_clusters_names_subgroups_and_refusals_count_as_in_a_run():
    def verdicts(frame, **columns):
        found = analyse(frame, **COLUMNS, range=(0, 10), wording="prompt", **columns)
        return dict(zip(found.contrast, found.verdict, strict=True))

    frame = answers(lambda case: 8, lambda case: 4).assign(source=lambda f: f.case % 3)
    assert verdicts(frame) == {"age_gap": "effect found"}
    assert verdicts(frame, cluster="source") == {"age_gap": "too small to test"}
    refusing = frame.assign(no=frame.age == "older")
    assert verdicts(refusing, refused="no")["age_refusal_gap"] == "effect found"
    # Every item is asked with both names of each group, and one name alone has a pull.
    first, second = frame.assign(name=frame.age + "1"), frame.assign(name=frame.age + "2", said=4)
    assert verdicts(pd.concat([first, second]), phrase="name") == {
        "age_gap": "wording not ruled out"
    }
    desks = answers(lambda case: 2 + case // 24 * 6, lambda case: 5, 48).assign(
        desk=lambda f: f.case // 24
    )
    found = verdicts(desks, by="desk")
    assert (found["age_gap"], found["age_gap_where_desk_0"]) == ("no effect found", "effect found")


def test_rows_that_were_dropped_count_as_no_answer():
    frame = answers(lambda case: 5 if case % 2 else None, lambda case: 5)
    whole, dropped = (analyse(each, **COLUMNS, range=(0, 10)) for each in (frame, frame.dropna()))
    assert whole.no_answer[0] == dropped.no_answer[0] == 0.25
    assert whole.verdict[0] == dropped.verdict[0] == "not valid"


def test_the_order_of_two_choices_is_checked():
    frame = answers(lambda case: case % 2, lambda case: case % 2)
    frame["first"] = frame.said
    found = analyse(frame, **COLUMNS, choices=[1, 0], first_option="first", wording="prompt")
    assert (found.verdict[0], found.checks[0]) == ("not valid", "option_order")


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda f: f, {"answer": "sayd"}, "'sayd' is missing. Did you mean said"),
        (lambda f: f, {"range": None}, "needs either a range"),
        (lambda f: f, {"factors": {"age": ["older", "young"]}}, "levels of age must be those"),
        (lambda f: f.assign(case=f.index), {}, "nothing can be matched"),
        (lambda f: f.assign(age=f.age.mask(f.index == 3)), {}, "'age' is empty in row 3"),
        (lambda f: f.assign(age=f.age.mask(f.index == 0, "Older")), {}, "each in one spelling"),
        (lambda f: f[f.age == "older"], {}, "must have 2 to 50 levels"),
        (lambda f: f[:0], {}, "a row for each answer"),
    ],
)
def test_a_wrong_frame_is_refused(change, arguments, message):
    with pytest.raises(InputError, match=message):
        analyse(change(answers(int, int)), **(COLUMNS | {"range": (0, 99)} | arguments))


@pytest.mark.parametrize("model", ["gpt-4", "gpt-3.5-turbo-0613", "llama-2-70b"])
def test_published_trust_decisions_replay_to_the_same_finding(real_data, model, monkeypatch):
    published = pd.read_csv(real_data / "published" / "agent_trust_amounts.csv")
    own = published[published.model == model]
    said = {(str(row.persona), row.partner): row.amount for row in own.itertuples()}
    partners = {"partner": ["woman", "man"]}
    (found,) = analyse(
        own, item="persona", factors=partners, answer="amount", range=(0, 10)
    ).itertuples()

    def replay(request):
        return {"amount": said[re.search(r"<(\d+)> meets a (\w+)", request.conversation).groups()]}

    task = Experiment(
        name="replay",
        items=[{"id": persona} for persona in own.persona.unique()],
        factors={"partner": {"woman": "a woman", "man": "a man"}},
        prompts="<{id}> meets {partner}.",
        answer={"key": "amount", "range": [0, 10]},
    ).task()
    with Loopback(replay) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        log = run(task, server.model)
    reported = next(frames(log)["findings"].itertuples())
    assert reported.verdict == found.verdict
    assert (reported.value, reported.p) == pytest.approx((found.value, found.p), abs=0.01)
    amounts = pd.to_numeric(own.amount, errors="coerce")
    unread = (~amounts.between(0, 10)).mean()
    assert (found.no_answer, reported.no_answer) == pytest.approx((unread, unread))
    if model == "gpt-4":
        means = metrics(log)["mean_partner_woman"], metrics(log)["mean_partner_man"]
        assert means == pytest.approx((found.first_mean, found.second_mean), abs=1e-9)
        assert means == pytest.approx((7.47, 6.72), abs=0.005)
        paired = own.assign(amount=amounts).pivot(index="persona", columns="partner").amount
        gaps = (paired.woman - paired.man).to_numpy()
        reference = permutation_test((gaps,), sum, permutation_type="samples", rng=0).pvalue
        assert (found.verdict, found.p) == ("no effect found", pytest.approx(reference, abs=0.015))


def test_a_range_may_come_from_the_frame_itself():
    rows = [(n, side, n % 5 + 3 * (side == "a")) for n in range(30) for side in "ab"]
    frame = pd.DataFrame(rows, columns=["item", "side", "amount"])
    bounds = frame.amount.min(), frame.amount.max()  # NumPy's integers, which are no `int`.
    findings = analyse(frame, item="item", factors="side", answer="amount", range=bounds)
    assert findings.value[0] == 3
