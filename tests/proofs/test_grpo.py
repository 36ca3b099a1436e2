"""`make grpo` in short, on made-up reports, and the rules by which it passes."""

import numpy as np
import pytest

from rolecall.core.tas.attempts import LABELS
from rolecall.datasets.finqa import load_finqa
from tests.training_support import write_finqa

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def proof():
    pytest.importorskip("trl", reason="needs the train extra")
    from tests.proofs import grpo

    return grpo


def test_grpo_learns_from_true_rewards_and_not_from_shuffled_ones(tmp_path, proof):
    data = write_finqa(tmp_path / "finqa", questions=240)
    taught, unseen = (
        proof.easy_cases(load_finqa(split, data).problems, top_k=2) for split in ("train", "dev")
    )
    experiment = proof.Experiment(
        tmp_path, taught, unseen[:180], student_cases=taught, student_steps=280, grpo_steps=30
    )
    start = experiment.start()
    true, shuffled = (
        experiment.after_grpo(name, proof.CONDITIONS[name], seeds=[0])
        for name in (proof.TRUE, proof.SHUFFLED)
    )
    table = proof.table({"Start": start, proof.TRUE: true, proof.SHUFFLED: shuffled})
    assert all(proof.targets(start, true, control=shuffled).values()), table
    assert not all(proof.targets(start, shuffled, control=start).values()), table


def test_the_interval_allows_for_the_luck_of_a_seed(proof):
    rng = np.random.default_rng(0)
    tables = (rng.normal(0, 0.05, (3, 1)) + rng.normal(0, 0.3, (3, 300)) for _ in range(1000))
    assert np.mean([proof.interval(table)[1] > 0 for table in tables]) < 0.05


def test_a_gap_that_is_closed_by_losing_a_label_does_not_pass(proof):
    truth = np.array(LABELS * 30).reshape(1, -1, 1, 1)

    def answers(actor, reviewer):
        labels = np.concatenate(np.broadcast_arrays(actor, reviewer, truth)[:2], axis=3)
        return proof.Answers(labels, labels == truth, labels == truth)

    def missed(taught):
        biased = answers("FalseExt", "FalseInt")
        return [name for name, met in proof.targets(biased, taught, biased).items() if not met]

    never_true = np.where(truth == "True", "FalseInt", truth)
    assert missed(answers(truth, truth)) == []
    assert missed(answers(never_true, never_true)) == ["every seed uses all three labels"]
    assert "aoa fell by half" in missed(answers("FalseInt", "FalseExt"))
