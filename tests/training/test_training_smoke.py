"""The smoke recipe as it ships, on the real SmolLM2, and Inspect on what it makes."""

import shlex

import pytest
from inspect_ai.log import read_eval_log

from rolecall.tasks.afb import afb
from tests.support import inspect_command, metrics, run
from tests.training_support import report, rows, same_weights, train, weights, write_finqa

pytest.importorskip("trl", reason="needs the train extra")

from transformers import AutoModelForCausalLM

from rolecall.training.validation import Validator

pytestmark = pytest.mark.slow


def test_the_smoke_recipe_trains_a_model_that_inspect_can_run(tmp_path, monkeypatch):
    adapters, validate = [], Validator.validate

    def note_the_adapter(validator, step):
        if validator.stage == "grpo":
            named = validator.trainer.model.named_parameters()
            adapters.append({name: p.detach().clone() for name, p in named if p.requires_grad})
        validate(validator, step)

    monkeypatch.setattr(Validator, "validate", note_the_adapter)
    data, output, sft_only = write_finqa(tmp_path / "finqa"), tmp_path / "run", tmp_path / "sft"
    printed = train(output, data)
    train(sft_only, data, f"--reuse={output}", grpo__steps=0)

    after_sft, final = weights(sft_only / "final"), weights(output / "final")
    base = AutoModelForCausalLM.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct").state_dict()
    assert not same_weights(after_sft, {name: base[name].to(final[name].dtype) for name in final})
    assert not same_weights(adapters[0], adapters[-1])
    # Whether two steps beat their start on six prompts turns on the processor's rounding.
    assert same_weights(after_sft, final) == (report(output, "grpo")["best"]["step"] == 0)
    losses = [step["loss"] for step in rows(output / "sft/history.jsonl")]
    assert losses[-1] < losses[0] / 4
    assert report(output, "grpo")["steps_with_varied_rewards"] > 0

    command = next(line for line in printed.splitlines() if "--model hf/" in line)
    result = inspect_command(*shlex.split(command)[1:], "--limit=1", f"--log-dir={tmp_path}/tas")
    assert result.returncode == 0, result.stderr
    log = read_eval_log(next((tmp_path / "tas").iterdir()))
    assert (log.status, log.eval.task) == ("success", "rolecall/finqa_tas")
    assert metrics(log)["no_answer"] == 0

    log = run(afb(draws=1), f"hf/{output / 'final'}", limit=1, max_tokens=8)
    assert log.samples[0].scores
    assert all(usage.output_tokens for usage in log.stats.model_usage.values())
