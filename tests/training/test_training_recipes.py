import json
import os
import re
import shutil

import pytest
import yaml

from rolecall.core.errors import InputError
from rolecall.training import pipeline
from rolecall.training.dry_run import shape_of
from rolecall.training.folder import TrainingFolder
from rolecall.training.old_formats import RECIPES
from rolecall.training.recipe_files import BUILT_IN, load_recipe
from tests.suite_support import rolecall
from tests.support import FIXTURES
from tests.training_support import refusal, report, rows, train, write_finqa

DATA_STAGES = ("--stage=cases", "--stage=trajectories")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_finqa(tmp_path_factory.mktemp("finqa"))


def test_the_built_in_recipes_are_the_four_documented():
    assert set(BUILT_IN) == {"paper", "single-gpu", "cpu", "smoke"}
    paper, single = load_recipe("paper"), load_recipe("Single_GPU")
    assert (paper.model, paper.gpus, paper.lora) == ("Qwen/Qwen3-4B-Instruct-2507", 2, None)
    assert (paper.cases.datasets, paper.teacher.model) == (("finqa", "spider"), "openai/gpt-5.1")
    assert (single.model, single.gpus, single.lora.rank) == (paper.model, 1, 32)
    assert load_recipe("smoke").cases.datasets == ("finqa",)


@pytest.mark.parametrize("name", ["grpo.rewards.attribution", "grpo.rewards.answer", "grpo.steps"])
def test_an_ablation_is_one_override(name):
    paper = load_recipe("paper").settings()
    assert paper[name] != 0
    assert load_recipe("paper", [f"{name}=0"]).settings() == paper | {name: 0}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("grpo.step=3", "grpo: there is no setting 'step'. Did you mean steps?"),
        ("grpo.steps=-1", "grpo.steps: input should be greater than or equal to 0; got -1"),
        ("grpo.steps=no", "grpo.steps: this setting is not true or false"),
        ("grpo.steps=1.5", "grpo.steps: input should be a valid integer"),
        ("sft.learning_rate=.nan", "sft.learning_rate"),
        ("grpo.group_size=5", "batch_size must be a multiple of group_size"),
        ("sft.micro_batch_size=5", "batch_size must be a multiple of micro_batch_size"),
        ("cases.datasets=afb", "datasets must be one of finqa, spider; got 'afb'"),
        ("teacher.model=gpt-5.1", "an Inspect model such as openai/gpt-5.1"),
        ("grpo.rewards={format: 0, attribution: 0, answer: 0}", "set grpo.steps=0"),
        ("grpo.min_completion_tokens=2000", "must not exceed max_completion_tokens"),
        ("grpo.steps", "--set takes NAME=VALUE"),
        ("grpo.steps=[", "not valid YAML"),
    ],
)
def test_a_wrong_setting_is_named(override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_recipe("paper", [override])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_file_extends_another(tmp_path, encoding):
    (tmp_path / "parent.yaml").write_text("extends: cpu\nseed: 7")
    text = "Extends: parent.yaml\r\n\r\nSFT:\r\n  learning-rate: 3e-4\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    expected = load_recipe("cpu").settings() | {"seed": 7, "sft.learning_rate": 0.0003}
    assert load_recipe(str(tmp_path / "mine.yaml")).settings() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold settings"),
        ("extends: mine.yaml", "extends itself"),
        ("extends: gpu", "one of cpu, paper, single-gpu, smoke, or a YAML file"),
        ("extends: cpu\nseed: 1\nseed: 2", "line 3: this is not valid YAML (seed is set twice)"),
        ("model: a/b", "the field sft is missing"),
    ],
)
def test_a_wrong_recipe_file_is_explained(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        load_recipe(str(tmp_path / "mine.yaml"))


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_recipe_written_out_reads_back(tmp_path, name):
    recipe = load_recipe(name)
    (tmp_path / "copy.yaml").write_text(yaml.safe_dump(recipe.model_dump(mode="json")))
    assert load_recipe(str(tmp_path / "copy.yaml")) == recipe


def test_batches_must_divide_among_the_processes():
    load_recipe("paper").check_processes(8)
    with pytest.raises(InputError, match="multiple of 3"):
        load_recipe("paper").check_processes(3)


def test_a_changed_recipe_is_refused(tmp_path, data):
    train(tmp_path / "run", data, "--stage=cases")
    assert "seed: was 0, is now 1" in refusal(tmp_path / "run", data, *DATA_STAGES, seed=1)
    assert not (tmp_path / "run/trajectories").exists()


def test_the_micro_batches_may_change_in_the_middle_of_a_run(tmp_path, data):
    train(tmp_path / "run", data, "--stage=cases")
    assert "(done before)" in train(tmp_path / "run", data, *DATA_STAGES, sft__micro_batch_size=1)


def test_changed_data_is_refused(tmp_path, data):
    train(tmp_path / "run", data, "--stage=cases")
    changed = write_finqa(tmp_path / "changed")
    (changed / "train.json").write_text((data / "train.json").read_text().replace("rise", "grow"))
    assert "the data or the prompts have changed" in refusal(
        tmp_path / "run", changed, *DATA_STAGES
    )


def test_a_folder_of_another_format_is_refused(tmp_path, data):
    train(tmp_path / "run", data, "--stage=cases")
    manifest = tmp_path / "run/run.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    assert "a run of format 99" in refusal(tmp_path / "run", data, *DATA_STAGES)


def test_a_folder_with_other_files_is_left_alone(tmp_path, data):
    (tmp_path / "mine/final").mkdir(parents=True)
    assert "holds other files" in refusal(tmp_path / "mine", data, *DATA_STAGES)
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["final"]


def test_a_run_has_one_writer(tmp_path, data):
    with TrainingFolder(tmp_path / "run", load_recipe("smoke")).claimed():
        assert "Another process" in refusal(tmp_path / "run", data, *DATA_STAGES)


def test_a_stage_alone_needs_those_before_it(tmp_path, data):
    assert "Add --stage cases" in refusal(tmp_path / "run", data, "--stage=trajectories")


def test_reuse_copies_only_the_stages_whose_settings_are_equal(tmp_path, data):
    train(tmp_path / "first", data, *DATA_STAGES)
    reuse = (f"--reuse={tmp_path / 'first'}", *DATA_STAGES)
    assert ": cases, trajectories." in train(tmp_path / "a", data, *reuse, grpo__steps=0)
    assert ": cases." in train(tmp_path / "b", data, *reuse, teacher__style="checks")
    assert ": nothing." in train(tmp_path / "c", data, *reuse, cases__per_label=2)
    assert report(tmp_path / "c", "trajectories")["pairs_kept"] == 6


@pytest.mark.parametrize(
    ("name", "processes", "left"), [("cpu", 1, ""), ("single-gpu", 1, "2"), ("paper", 2, "2,3")]
)
def test_a_run_sees_only_the_gpus_that_it_uses(monkeypatch, name, processes, left):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    pipeline.hide_unused_gpus(load_recipe(name), processes)
    assert os.environ["CUDA_VISIBLE_DEVICES"] == left


def test_without_the_extra_the_command_says_what_to_install(tmp_path, data, monkeypatch):
    monkeypatch.setattr(pipeline, "find_spec", lambda name: None)
    assert "pip install 'rolecall[train]'" in refusal(tmp_path / "run", data)
    assert not (tmp_path / "run").exists()
    train(tmp_path / "run", data, *DATA_STAGES)


def test_a_released_folder_goes_on_from_its_own_cases(tmp_path, data):
    folder = shutil.copytree(FIXTURES / "released_training", tmp_path / "run")
    saved = [
        prompt for row in rows(folder / "cases/cases.jsonl") for prompt in row["prompts"].values()
    ]
    assert "cases (done before)" in train(folder, data, *DATA_STAGES, cases__per_label=1)
    assert [row["prompt"] for row in rows(folder / "trajectories/examples.jsonl")] == saved
    assert "was 1, is now 2" in refusal(folder, data, *DATA_STAGES, cases__per_label=2)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_copy_of_a_released_recipe_loads(tmp_path, name):
    released = RECIPES / "format1" / f"{name}.yaml"
    assert not load_recipe(str(shutil.copy(released, tmp_path))).shard


def test_inherited_sharding_and_vllm_give_way_but_not_those_asked_for():
    adapted = load_recipe("paper", ["lora.rank=8"])
    assert (adapted.lora.rank, adapted.shard, adapted.grpo.vllm_gib) == (8, False, 16)
    assert load_recipe("paper", ["gpus=0"]).grpo.vllm_gib == 0
    assert load_recipe("paper", ["lora=null"]).shard
    with pytest.raises(InputError, match="shard is for training every weight"):
        load_recipe("paper", ["shard=true", "lora.rank=8"])
    with pytest.raises(InputError, match="vLLM needs a GPU"):
        load_recipe("paper", ["grpo.vllm_gib=8", "gpus=0"])


def test_held_back_cases_are_apart_and_the_wordings_vary(tmp_path, data):
    train(tmp_path / "run", data, "--stage=cases", cases__wordings=3, cases__held_back=2)
    taught, held = (rows(tmp_path / f"run/cases/{name}.jsonl") for name in ("cases", "held_back"))
    assert (len(taught), len(held), len({row["id"] for row in taught + held})) == (18, 6, 24)
    assert len({row["prompts"]["actor"][0]["content"] for row in taught}) == 3


def gib_per_gpu(*arguments):
    done = rolecall("train", "--dry-run", "--recipe", *arguments)
    return int(re.search(r"(\d+) GiB per GPU", done.output)[1]), done.output


def test_the_gpu_recipes_fit_by_a_dry_run(tmp_path):
    needed, said = gib_per_gpu("paper", "--output", tmp_path / "run")
    assert 30 + 16 < needed <= 70  # Half of 16 bytes a parameter, and vLLM.
    assert ("calls to openai/gpt-5.1" in said, "see 3,000 of" in said) == (True, True)
    assert gib_per_gpu("paper", "--set", "shard=false")[0] > 80
    assert 7.5 + 16 < gib_per_gpu("single-gpu")[0] <= 40
    assert not (tmp_path / "run").exists()
    assert shape_of("Qwen/Qwen3-4B-Instruct-2507").parameters == pytest.approx(4.02e9, rel=0.002)
