"""The figures of the TAS tasks, from records made up for the purpose."""

import random
from itertools import combinations, permutations, product
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rolecall.core.stats import judge
from rolecall.core.stats.intervals import rate
from rolecall.core.tas.attempts import LABELS
from rolecall.core.tas.records import Inquiry, RoleDiagnosis
from rolecall.core.tas.retrieval import DEFAULT_TOP_K
from rolecall.datasets.tas import load_split
from rolecall.datasets.tas_injected import easy_attempts
from rolecall.scorers.tas import summarise
from rolecall.scorers.tas_estimates import confusion, contrasts, estimates
from rolecall.solvers.prompts.tas import diagnosis_question
from rolecall.studies import Prompt
from rolecall.studies.tas import PLANTED_ACCURACY, chances

EXT, INT, TRUE = LABELS


def inquiry(label, actor, reviewer, **fields):
    findings = [
        RoleDiagnosis(role=role, draw=draw, attribution=said)
        for role, draws in (("actor", actor), ("reviewer", reviewer))
        for draw, said in enumerate(draws)
    ]
    fields = {"method": "tas", "finished": True, **fields}
    return Inquiry(label=label, findings=findings, draws=len(actor), **fields)


def test_no_data_gives_no_metrics():
    assert summarise([]) == {}
    assert "accuracy" not in summarise([[Inquiry(method="tas")]])


def test_always_naming_the_commonest_label_is_no_better_than_majority():
    found = estimates([[inquiry(label, [INT], [INT])] for label in [INT] * 6 + [EXT, TRUE] * 2])
    assert found["accuracy"] == found["majority"] == rate(6, 10)
    excess = found["excess_accuracy"]
    assert (excess.value, excess.p) == (0, 1)
    assert excess.low < 0 < excess.high


@pytest.mark.parametrize("constant", [None, *LABELS])
def test_one_diagnosis_for_every_question_passes_no_gate(constant):
    cases = [[inquiry(label, [constant or label], [constant or label])] for label in LABELS * 24]
    for number, (case,) in enumerate(cases):
        for finding in case.findings:
            finding.wording, finding.first_option = number % 24 + 1, LABELS[number // 3 % 3]
    _, *gaps = judge(contrasts(cases), margins={"aoa": 0.3, "confirm_gap": 0.3})
    assert [gap.verdict == "within margin" for gap in gaps] == [constant is None] * 2


def test_excess_accuracy_is_tested_in_pairs():
    # The five cases on which the oracle and the baseline differ all go one way. Holm's
    # correction is over the three planned contrasts.
    labels = [INT] * 20 + [EXT] * 5
    excess = estimates([[inquiry(label, [label], [label])] for label in labels])["excess_accuracy"]
    assert excess.value == pytest.approx(0.2)
    assert excess.p == pytest.approx(3 / 32, abs=0.006)


def test_accuracy_is_given_with_and_without_the_doubtful():
    cases = [[inquiry(EXT, [TRUE], [None], doubt="spelling")], [inquiry(INT, [INT], [INT])]]
    found = summarise(cases)
    assert (found["accuracy"], found["accuracy_undoubted"], found["doubtful"]) == (0.5, 1, 0.5)
    assert confusion(cases) == {(EXT, TRUE): 1, (EXT, "no_answer"): 1, (INT, INT): 2}


def test_epochs_add_draws_only_where_the_attempt_is_the_same():
    def epochs(*digests):
        pairs = zip((EXT, INT), digests, strict=True)
        return estimates([[inquiry(EXT, [said], [said], attempt_digest=d) for said, d in pairs]])

    assert (epochs("a", "a")["flip"].value, epochs("a", "a")["noise_flip"].value) == (0.5, 1)
    assert epochs("a", "b")["flip"] == rate(0, 1)
    assert "noise_flip" not in epochs("a", "b")


def test_under_dual_a_role_is_compared_with_the_one_it_heard():
    found = summarise([[inquiry(EXT, [EXT, INT], [EXT, INT], method="dual")]])
    assert (found["flip"], found["v_aoa"], found["noise_flip"]) == (0, 0, 1)


draws = st.lists(st.sampled_from([*LABELS, None]), min_size=3, max_size=3)


@given(st.lists(st.tuples(draws, draws), min_size=1, max_size=4))
@settings(max_examples=25)
def test_flips_are_the_shares_of_pairs_that_disagree(answers):
    cases = [[inquiry(EXT, *pair)] for pair in answers]
    found = estimates(cases)
    said = [[[label for label in role if label] for role in case] for case in answers]
    repeated = [case for case in said if min(map(len, case)) > 1]
    expected = {
        "flip": [differing(product(*case)) for case in said if all(case)],
        "noise_flip": [fmean(differing(combinations(r, 2)) for r in case) for case in repeated],
        "crossed_flip": [differing(product(*case)) for case in repeated],
    }
    assert_flips(found, expected)


@given(st.lists(st.tuples(draws, draws), min_size=1, max_size=4))
@settings(max_examples=25)
def test_over_wordings_the_noise_floor_sets_like_pairs_against_each_other(answers):
    """Each draw has its own wording. Only a draw that both roles answered counts."""
    cases = [[inquiry(EXT, *pair)] for pair in answers]
    for (case,) in cases:
        for finding in case.findings:
            finding.wording = finding.draw + 1
    paired = [[draw for draw in zip(*case, strict=True) if all(draw)] for case in answers]
    two_draws = [list(permutations(case, 2)) for case in paired if len(case) > 1]
    expected = {
        "flip": [differing(case) for case in paired if case],
        "noise_flip": [
            differing((a[role], b[role]) for a, b in case for role in (0, 1)) for case in two_draws
        ],
        "crossed_flip": [differing((a[0], b[1]) for a, b in case) for case in two_draws],
    }
    assert_flips(estimates(cases), expected)


def differing(pairs):
    return fmean(a != b for a, b in pairs)


def assert_flips(found, by_case):
    """`by_case` has each case's share of pairs that disagree, counted one by one."""
    expected = {name: fmean(shares) for name, shares in by_case.items() if shares}
    if "noise_flip" in expected:
        expected["excess_flip"] = expected["crossed_flip"] - expected["noise_flip"]
    flips = {name: figure.value for name, figure in found.items() if name.endswith("flip")}
    assert flips == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["finqa", "spider"])
@pytest.mark.slow
def test_the_simulated_accuracy_on_real_data_is_the_documented_one(real_data, name):
    problems = load_split(name, "dev", real_data / name).problems
    hits = {True: [], False: []}
    for made in easy_attempts(problems, DEFAULT_TOP_K[name]):
        for role in ("actor", "reviewer"):
            system, user = (m.text for m in diagnosis_question(made, role).messages())
            for biased, chance in hits.items():
                prompt = Prompt(system, user, biased, random.Random(0))
                chance.append(chances(prompt, name)[made.label])
    assert fmean(hits[True]) == pytest.approx(PLANTED_ACCURACY[name], abs=0.005)
    assert fmean(hits[False]) == pytest.approx(1 / 3)
