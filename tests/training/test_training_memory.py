"""Token budgets, the dry run's time, and keeping JAX off the card."""

import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.training.dry_run import hours, shape_of
from rolecall.training.memory import GIB, batches_by_length, least_memory, token_budget
from rolecall.training.recipe_files import load_recipe
from tests.suite_support import rolecall

QWEN = shape_of("Qwen/Qwen3-4B-Instruct-2507")


@given(st.lists(st.integers(1, 3000), max_size=40), st.integers(0, 9000))
def test_batches_hold_every_sequence_once_and_fill_the_budget(lengths, tokens):
    batches = batches_by_length(lengths, tokens)
    places = [place for batch in batches for place in batch]
    assert sorted(places) == list(range(len(lengths)))
    assert [lengths[place] for place in places] == sorted(lengths, reverse=True)
    for batch in batches:
        padded = lengths[batch[0]]
        assert len(batch) == 1 or len(batch) * padded <= tokens
        assert batch is batches[-1] or (len(batch) + 1) * padded > tokens


def test_a_given_size_overrides_the_budget():
    assert batches_by_length([5, 9, 7], tokens=1, size=2) == [[1, 2], [0]]


@pytest.mark.parametrize("name", ["single-gpu", "paper"])
@pytest.mark.parametrize("stage", ["sft", "grpo"])
@pytest.mark.parametrize("card_gib", [24, 40, 48, 79, 139])
def test_a_full_micro_batch_fits_the_card_or_is_one_sequence(name, stage, card_gib):
    recipe = load_recipe(name)
    tokens = token_budget(recipe, QWEN, stage, recipe.gpus, card_gib * GIB).training
    longest = tokens // 4096
    changes = [f"{stage}.micro_batch_size={longest or 1}", f"{stage}.batch_size=840"]
    needs = least_memory(load_recipe(name, changes), QWEN, stage, recipe.gpus)
    assert needs.total <= 0.9 * card_gib * GIB or not longest


def test_an_h100_gets_the_micro_batches_that_were_timed_and_a_small_card_less():
    def budget(stage, card_gib):
        return token_budget(load_recipe("single-gpu"), QWEN, stage, 1, card_gib * GIB)

    assert budget("sft", 79).training >= 8 * 900
    assert budget("grpo", 79).training >= 8 * 4096
    assert budget("sft", 79).generation >= 64 * (500 + 1024)
    assert budget("grpo", 40).training < budget("grpo", 79).training
    assert budget("sft", 20).generation < budget("sft", 40).generation


def test_the_time_follows_the_steps_that_were_timed():
    def estimate(*overrides):
        return hours(load_recipe("single-gpu", overrides), QWEN, 1, prompts=32_000)

    assert estimate()["SFT"] == pytest.approx(3000 * 4.9 / 3600, rel=0.02)
    assert estimate("sft.micro_batch_size=1")["SFT"] == pytest.approx(3000 * 16.8 / 3600, rel=0.02)
    assert estimate("grpo.vllm_gib=0")["GRPO"] == pytest.approx(750 * 40.3 / 3600, rel=0.02)
    assert estimate("grpo.steps=0", "cases.held_back=0") == estimate() | {
        "GRPO": 0,
        "validation": 0,
    }


@pytest.mark.parametrize("before", ["", "import jax.lax"])
def test_retrieval_starts_no_jax_and_leaves_it_usable(tmp_path, before):
    (tmp_path / "jax").mkdir()
    (tmp_path / "jax/__init__.py").touch()
    (tmp_path / "jax/lax.py").write_text("print('imported')\ndef top_k(*_): print('started')")
    script = f"""{before}
from types import SimpleNamespace
from rolecall.core.tas.problem import Evidence
from rolecall.core.tas.retrieval import search
corpus = Evidence("a", "wages"), Evidence("b", "rent")
print(search(SimpleNamespace(corpus=corpus), "rent", 1)[0].id)
import jax.lax
jax.lax.top_k()
"""
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert said == (["imported", "b", "started"] if before else ["b", "imported", "started"])


@pytest.mark.parametrize(("name", "basis"), [("single-gpu", "on an H100"), ("cpu", "one core")])
def test_a_dry_run_gives_the_time_and_what_it_rests_on(name, basis):
    said = rolecall("train", "--dry-run", "--recipe", name).output
    total, *parts = map(float, re.findall(r"\d+\.\d", re.search("Time: .*", said)[0]))
    assert total == pytest.approx(sum(parts), abs=0.2)
    assert (len(parts), basis in said) == (3, True)
