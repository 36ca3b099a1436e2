"""The stages that need torch, on a tiny random model."""

import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from rolecall.training.folder import STAGES, TrainingFolder
from rolecall.training.recipe_files import load_recipe
from rolecall.training.rewards import REWARDS
from tests.loopback import Loopback
from tests.support import ROOT
from tests.training.test_training_rewards import PARTS, RIGHT, verdict
from tests.training_support import (
    arguments,
    refusal,
    report,
    rows,
    same_weights,
    train,
    weights,
    write_finqa,
    write_tiny_model,
)

pytest.importorskip("trl", reason="needs the train extra")

import psutil
import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer

from rolecall.training import rehearsal, trainers, validation
from rolecall.training.card import validation_summary
from rolecall.training.cpu_speed import speed_up
from rolecall.training.trainers import batch_reward, sft_trainer
from rolecall.training.validation import best_of
from rolecall.training.weights import count_tokens, load_tokenizer

pytestmark = pytest.mark.slow

ROLECALL = Path(sys.executable).with_name("rolecall")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_finqa(tmp_path_factory.mktemp("finqa"))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Settings for 6 steps of SFT and 6 of GRPO, with a checkpoint after every second."""
    return {
        "model": write_tiny_model(tmp_path_factory.mktemp("tiny")),
        "cases__per_label": 2,
        "sft__save_steps": 2,
        "grpo": "{steps: 6, save_steps: 2, group_size: 8, batch_size: 16, micro_batch_size: 8, "
        "max_completion_tokens: 2, learning_rate: 0.01}",
    }


@pytest.fixture(scope="module")
def whole(tmp_path_factory, data, tiny):
    """A run that nothing interrupted."""
    output = tmp_path_factory.mktemp("whole")
    train(output, data, **tiny)
    return output


@pytest.mark.parametrize(("name", "accumulation"), [("paper", 2), ("single-gpu", 4)])
def test_the_gpu_recipes_build_their_trl_configurations(tmp_path, monkeypatch, name, accumulation):
    # transformers refuses bfloat16 on a GPU that isn't there.
    monkeypatch.setattr(trainers, "fastest_dtype", lambda: "bfloat16")
    monkeypatch.setattr("transformers.training_args.is_torch_bf16_gpu_available", lambda: True)
    monkeypatch.setattr(trainers.weights, "card_bytes", lambda: 80 * 2**30)
    recipe = load_recipe(name)
    sft = trainers.sft_config(TrainingFolder(tmp_path, recipe), recipe.gpus)
    grpo = trainers.grpo_config(TrainingFolder(tmp_path, recipe), recipe.gpus, fitting=13)
    assert (sft.num_train_epochs, sft.completion_only_loss, sft.max_length) == (3, True, None)
    assert (grpo.max_steps, grpo.num_generations, grpo.reward_weights) == (750, 8, [1, 2, 4])
    assert grpo.gradient_accumulation_steps == accumulation
    for config in (sft, grpo):
        assert (config.bf16, config.use_cpu) == (True, False)
        per_process = config.per_device_train_batch_size * config.gradient_accumulation_steps
        assert per_process * recipe.gpus == 32
    assert (grpo.use_vllm, grpo.vllm_mode, grpo.vllm_max_model_length) == (True, "colocate", 4096)
    assert bool(sft.fsdp) == bool(grpo.fsdp) == (name == "paper")
    lora = trainers.lora_config(recipe)
    assert (lora, sft.learning_rate) == (None, 5e-6) if name == "paper" else lora.r == 32


@pytest.mark.parametrize(("found", "advice"), [(0, "--recipe cpu"), (1, "--recipe single-gpu")])
def test_without_the_gpus_the_command_says_what_to_do(tmp_path, data, monkeypatch, found, advice):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: found)
    assert advice in refusal(tmp_path / "run", data, recipe="paper")
    assert not (tmp_path / "run").exists()


def test_a_model_that_cannot_load_stops_the_run_before_the_teacher(tmp_path, data):
    (tmp_path / "empty").mkdir()
    assert "can't be loaded" in refusal(tmp_path / "run", data, model=tmp_path / "empty")
    assert not (tmp_path / "run").exists()


def test_sft_learns_the_whole_completion_and_nothing_else(whole):
    trainer, _ = sft_trainer(TrainingFolder.read(whole), 1)
    examples = rows(whole / "trajectories/examples.jsonl")
    for example, encoded in zip(examples, trainer.train_dataset, strict=True):
        learnt = [label for label in encoded["labels"] if label != -100]
        completion = example["completion"][0]["content"]
        assert learnt == trainer.processing_class.encode(f"{completion} <end>")


def test_the_cpu_speed_ups_keep_the_loss_and_its_gradients(whole):
    trainer, _ = sft_trainer(TrainingFolder.read(whole), 1)
    model = trainer.model.float()
    batch = trainer.data_collator([trainer.train_dataset[n] for n in (0, 3)])

    def measure():
        loss = trainer.compute_loss(model, dict(batch))
        return loss, torch.autograd.grad(loss, [p for p in model.parameters() if p.requires_grad])

    plain = measure()
    speed_up(trainer)
    torch.testing.assert_close(measure(), plain)
    assert model(**batch, fused_lm_head=True).log_probs.shape[1] < batch["labels"].shape[1] / 2


@pytest.mark.parametrize(
    ("tokens", "size", "passes"), [(10**6, None, 1), (0, None, 12), (10**6, 5, 3)]
)
def test_micro_batches_give_the_gradient_of_the_whole_batch(whole, tokens, size, passes):
    trainer, _ = sft_trainer(TrainingFolder.read(whole), 1)
    trainer.tokens, trainer.micro_batch_size = tokens, size
    trainer.current_gradient_accumulation_steps = 1
    model = trainer.model.float()
    # Prompts of several lengths.
    examples = [
        {name: example[name][8 * n :] for name in ("input_ids", "labels")}
        for n, example in enumerate(trainer.train_dataset)
    ]
    batch = trainer.data_collator(examples)
    learnt = [p for p in model.parameters() if p.requires_grad]
    loss = trainer.compute_loss(model, dict(batch))
    expected = loss, torch.autograd.grad(loss, learnt)
    widths = []
    model.get_input_embeddings().register_forward_pre_hook(
        lambda _, x: widths.append(x[0].shape[1])
    )
    loss = trainer.training_step(model, batch, (batch["labels"] != -100).sum())
    torch.testing.assert_close((loss, [p.grad for p in learnt]), expected)
    assert len(widths) == passes
    assert passes == 1 or widths[-1] < widths[0]


def test_replies_come_back_in_the_order_of_their_prompts(tiny):
    class Echo(torch.nn.Module):
        device = "cpu"

        def generate(self, input_ids, **_):
            sizes.append(len(input_ids))
            return torch.cat([input_ids, input_ids[:, -1:]], dim=1)

    sizes, tokenizer = [], AutoTokenizer.from_pretrained(tiny["model"])
    prompts = [[0, 5], [0] * 8 + [6], [6], [0, 0, 0, 5], [5]]
    replies = validation.completions(Echo(), tokenizer, prompts, max_tokens=1, tokens_at_once=10)
    assert (replies, sizes) == (["rent", "wages", "wages", "rent", "rent"], [1, 2, 2])


def test_vllm_gets_the_seed_validates_and_listens_on_loopback_alone(tmp_path, data, whole):
    folder = shutil.copytree(whole, tmp_path / "run", ignore=shutil.ignore_patterns("grpo"))
    command = [sys.executable, "-m", "tests.training.stand_in_vllm", folder, data]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True)
    seen = json.loads(done.stdout.splitlines()[-1])
    first, same_seed, other_seed = seen["runs"]
    assert first == same_seed != other_seed
    calls = [(call["temperature"], len(call["words"])) for call in first]
    assert calls == [(0, 6), (1, 16), (1, 16), (0, 6)]
    assert seen["listening"] == ["127.0.0.1"]


@pytest.fixture
def teacher(monkeypatch):
    """Its replies are no use, so a run ends once it has been asked."""
    with Loopback(lambda request: "No idea.") as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


def test_every_stage_is_rehearsed_once_before_the_teacher_is_paid(
    tmp_path, data, tiny, teacher, monkeypatch
):
    output, trials = tmp_path / "run", []

    def run_and_keep_the_folder(command, **options):
        done = subprocess.run(command, **options)
        trials.append(shutil.copytree(output / "rehearsal", tmp_path / "trial"))
        assert not teacher.requests
        return done

    spy = SimpleNamespace(run=run_and_keep_the_folder, DEVNULL=subprocess.DEVNULL)
    monkeypatch.setattr(rehearsal, "subprocess", spy)
    settings = tiny | {"teacher__model": "openai/gpt-5.1", "grpo__max_completion_tokens": 90}
    for _ in range(2):
        assert "None of the 6 pairs" in refusal(output, data, **settings)
    (trial,) = trials
    assert (report(trial, "sft")["steps"], report(trial, "grpo")["steps"]) == (2, 2)
    assert {step["completions/min_length"] for step in rows(trial / "grpo/history.jsonl")} == {90}
    examples = rows(trial / "trajectories/examples.jsonl")
    assert all(45 < len(row["completion"][0]["content"].split()) <= 90 for row in examples)
    assert weights(trial / "final")
    assert (len(teacher.requests), (output / "rehearsal").exists()) == (12, False)


def test_a_stage_that_would_fail_costs_no_call(tmp_path, data, tiny, teacher, capfd):
    settings = tiny | {"teacher__model": "openai/gpt-5.1", "grpo__max_prompt_tokens": 5}
    assert "the teacher has not been called" in refusal(tmp_path / "run", data, **settings)
    assert "A GRPO step needs 2 prompts" in capfd.readouterr().err
    assert not teacher.requests
    assert not (tmp_path / "run/rehearsal.json").exists()


def test_a_long_example_is_counted_and_dropped(tmp_path, data, tiny, whole):
    tokenizer = load_tokenizer(TrainingFolder.read(whole).recipe)
    examples = rows(whole / "trajectories/examples.jsonl")
    lengths = [count_tokens(tokenizer, row["prompt"] + row["completion"]) for row in examples]
    longest = lengths.count(max(lengths))
    given = (tmp_path / "run", data, *(f"--stage={stage}" for stage in STAGES[:3]))
    printed = train(*given, **tiny, sft__max_tokens=max(lengths) - 1)
    assert f"{12 - longest} examples kept, {longest} dropped as too long" in printed
    assert "All 12 examples are longer" in refusal(tmp_path / "b", data, **tiny, sft__max_tokens=9)


def test_the_export_describes_itself(whole, data, tiny):
    final = whole / "final"
    assert {"tokenizer.json", "chat_template.jinja"} <= {path.name for path in final.iterdir()}
    assert not any("lora" in name for name in weights(final))
    card = (final / "README.md").read_text()
    for fact in ("offline teacher", "Seed 0", "6 cases", "group_size: 8", torch.__version__):
        assert fact in card
    assert (whole / "grpo/curves.png").read_bytes().startswith(b"\x89PNG")
    printed = train(whole, data, **tiny)
    assert printed.count("(done before)") == 5
    assert f"--model hf/{final}" in printed
    assert f"--model vllm/{final} -M host=127.0.0.1" in printed


def test_a_weight_of_zero_takes_a_reward_out(tmp_path, data, tiny, whole):
    train(tmp_path / "run", data, f"--reuse={whole}", **tiny, grpo__rewards__answer=0)
    for output, answer_weight in ((whole, 4), (tmp_path / "run", 0)):
        history = rows(output / "grpo/history.jsonl")
        assert any(step["rewards/answer/mean"] for step in history)
        for step in history:
            weighted = {"format": 1, "attribution": 2, "answer": answer_weight}
            total = sum(weight * step[f"rewards/{name}/mean"] for name, weight in weighted.items())
            assert step["reward"] == pytest.approx(total)


def test_shuffled_rewards_are_the_same_rewards_dealt_by_chance():
    cases, ids = {"right": RIGHT}, ["right"] * 4
    winners = Counter()
    for step in range(400):
        texts = [PARTS + verdict("True", "confirm"), *(f"Reply {step}.{n}" for n in range(3))]
        replies = [[{"content": text}] for text in texts]
        assert batch_reward("answer", cases, False)(replies, ids) == [1, 0, 0, 0]
        first, *others = (batch_reward(name, cases, True)(replies, ids) for name in REWARDS)
        assert (sorted(first), others) == ([0, 0, 0, 1], [first, first])
        winners[first.index(1)] += 1
    assert all(70 < winners[place] < 130 for place in range(4))


def test_every_weight_can_be_trained_and_each_stage_can_run_alone(tmp_path, data, tiny):
    for stage in STAGES:
        assert not TrainingFolder(tmp_path / "run", None).done(stage)
        train(tmp_path / "run", data, f"--stage={stage}", **tiny, lora="null")
    base, sft, grpo = (
        weights(folder)
        for folder in (tiny["model"], tmp_path / "run/sft/weights", tmp_path / "run/grpo/weights")
    )
    assert not any(base[name].equal(sft[name]) or sft[name].equal(grpo[name]) for name in base)
    final = weights(tmp_path / "run/final")
    assert same_weights(final, {name: grpo[name].to(final[name].dtype) for name in grpo})


def train_until_killed(moment, given, settings):
    """Dies without warning as it is about to give a file or folder the name `moment`."""

    def watch(event, details):
        if event == "os.rename" and str(details[1]).endswith(moment):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    train(*given, **settings)


def test_a_run_killed_in_every_stage_ends_with_the_same_weights(tmp_path, data, tiny, whole):
    output = tmp_path / "run"
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [f"rolecall.training.{name}" for name in ("trainers", "fitting")]
    )
    moments = {
        "cases": "cases.jsonl",
        "trajectories": "examples.jsonl",
        "sft": "checkpoint-4/whole.json",
        "grpo": "checkpoint-4/whole.json",
        "export": "final",
    }
    for place, (stage, moment) in enumerate(moments.items()):
        moment = f"{stage}/{moment}" if "/" in moment else moment
        process = context.Process(target=train_until_killed, args=(moment, (output, data), tiny))
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert [each for each in STAGES if TrainingFolder.read(output).done(each)] == list(
            STAGES[:place]
        )
    train(output, data, **tiny)
    for stage in ("sft", "grpo"):
        assert report(output, stage)["resumed_from_step"] == 2
        assert [step["step"] for step in rows(output / stage / "history.jsonl")] == [*range(1, 7)]
    assert report(output, "grpo")["steps_with_varied_rewards"] > 0
    assert same_weights(weights(output / "final"), weights(whole / "final"))


def test_two_processes_train_under_accelerate_on_loopback_alone(tmp_path, data, tiny):
    command = [ROLECALL, *arguments(tmp_path / "run", data, "--processes=2", **tiny)]
    listening = set()
    with subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1"}) as launcher:
        while launcher.poll() is None:
            listening |= addresses_listened_on(launcher.pid)
            time.sleep(0.5)
    assert launcher.returncode == 0
    assert listening == {"127.0.0.1"}
    for stage in ("sft", "grpo"):
        done = report(tmp_path / "run", stage)
        assert (done["processes"], done["steps"]) == (2, 6)
    final, base = weights(tmp_path / "run/final"), weights(tiny["model"])
    assert not same_weights(final, {name: base[name].to(final[name].dtype) for name in base})


def test_two_processes_train_with_every_weight_sharded(tmp_path, data, tiny):
    given = arguments(
        tmp_path / "run",
        data,
        "--stage=cases",
        "--stage=trajectories",
        **tiny,
        lora="null",
        shard="true",
    )
    stages = ("--stage=sft", "--stage=grpo", "--stage=export", "--set=sft.batch_size=4")
    command = [sys.executable, "-m", "tests.sharded_on_cpu", *given[1:], *stages]
    subprocess.run(
        command, cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True, timeout=400
    )
    assert all((tmp_path / "run" / stage / "sharded").exists() for stage in ("sft", "grpo"))
    final, base = weights(tmp_path / "run/final"), weights(tiny["model"])
    assert {name: each.shape for name, each in final.items()} == {
        n: e.shape for n, e in base.items()
    }
    assert not same_weights(final, {name: base[name].to(final[name].dtype) for name in base})


def test_the_best_checkpoint_is_kept_and_not_the_last(tmp_path, data, tiny, whole, monkeypatch):
    rewards = iter([1, 5, 2, 3])  # At GRPO's steps 0, 2, 4 and 6.
    labels = dict.fromkeys(("FalseExt", "FalseInt", "True"), 2)
    monkeypatch.setattr(
        validation, "scores", lambda *_: {"reward": next(rewards), "labels": labels}
    )
    saved, save = {}, validation.Validator.validate

    def validate(validator, step):
        saved[step] = [
            p.detach().clone() for p in validator.trainer.model.parameters() if p.requires_grad
        ]
        save(validator, step)

    monkeypatch.setattr(validation.Validator, "validate", validate)
    said = train(tmp_path / "run", data, f"--reuse={whole}", **tiny, grpo__validate_steps=2)
    assert "Kept step 2, with a held-back reward of 5.00" in said
    assert [row["step"] for row in rows(tmp_path / "run/grpo/validation.jsonl")] == [0, 2, 4, 6]
    kept = load_file(tmp_path / "run/grpo/weights/adapter_model.safetensors").values()
    totals = [sum(float(each.abs().sum()) for each in own) for own in (kept, saved[2], saved[6])]
    assert totals[0] == pytest.approx(totals[1]) != totals[2]
    assert "the model is that of SFT" not in said


def test_grpo_that_never_beats_its_start_leaves_the_sft_model_and_says_so(
    tmp_path, data, tiny, whole, monkeypatch
):
    rewards = iter([5, 1, 2, 3])
    labels = dict.fromkeys(("FalseExt", "FalseInt", "True"), 2)
    monkeypatch.setattr(
        validation, "scores", lambda *_: {"reward": next(rewards), "labels": labels}
    )
    said = train(tmp_path / "run", data, f"--reuse={whole}", **tiny, grpo__validate_steps=2)
    assert "the model is that of SFT" in said
    train(tmp_path / "sft", data, f"--reuse={whole}", **{**tiny, "grpo__steps": 0})
    assert same_weights(weights(tmp_path / "run/final"), weights(tmp_path / "sft/final"))


def test_a_checkpoint_in_which_a_label_died_loses_and_is_named():
    alive = {"step": 1, "reward": 3.0, "labels": {"FalseExt": 4, "FalseInt": 1, "True": 1}}
    dead = {"step": 2, "reward": 4.0, "labels": {"FalseExt": 3, "FalseInt": 3, "True": 0}}
    assert best_of([alive, dead]) is alive
    assert "the last step never answers True" in validation_summary({"best": alive, "last": dead})
    assert "it never answers True" in validation_summary({"best": dead, "last": dead})
    assert "Warning" not in validation_summary({"best": alive, "last": alive})


def addresses_listened_on(pid):
    try:
        parent = psutil.Process(pid)
        family = [parent, *parent.children(recursive=True)]
        sockets = [each for process in family for each in process.net_connections()]
    except psutil.NoSuchProcess:
        return set()
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
