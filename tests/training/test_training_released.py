"""Checkpoints that the released code itself writes, taken from this repository's history."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT
from tests.training_support import (
    arguments,
    report,
    rows,
    train,
    weights,
    write_finqa,
    write_tiny_model,
)

pytestmark = pytest.mark.slow

RELEASES = {1: "972b6eb", 2: "5b4a795"}

# It trains to the end, and copies the folder as a kill in SFT and in GRPO would have left it.
RELEASED_RUN = """
import shutil, sys
from pathlib import Path
from rolecall.cli import main

def copy_before_the_second_checkpoint_is_whole(event, details):
    if event == "os.rename" and str(details[1]).endswith("checkpoint-4/whole.json"):
        stage = Path(details[1]).parents[1]
        shutil.copytree(stage.parent, stage.parent.with_name(f"killed-in-{stage.name}"))

sys.addaudithook(copy_before_the_second_checkpoint_is_whole)
main()
"""


@pytest.fixture(scope="module", params=RELEASES)
def released(request, tmp_path_factory):
    pytest.importorskip("trl", reason="needs the train extra")
    folder, commit = tmp_path_factory.mktemp("released"), RELEASES[request.param]
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"needs the commit {commit}")
    (code := folder / "code").mkdir()
    subprocess.run(["tar", "x"], cwd=code, input=archive.stdout, check=True)
    data = write_finqa(folder / "finqa")
    settings = {
        "model": write_tiny_model(folder / "tiny"),
        "cases__per_label": 2,
        "sft__save_steps": 2,
        "grpo": "{steps: 6, save_steps: 2, group_size: 8, batch_size: 16, "
        "max_completion_tokens: 2, learning_rate: 0.01}",
    }
    command = [sys.executable, "-c", RELEASED_RUN, *arguments(folder / "whole", data, **settings)]
    subprocess.run(command, cwd=code, env=os.environ | {"PYTHONPATH": "src"}, check=True)
    assert f'"format": {request.param}' in (folder / "whole/run.json").read_text()
    return folder, data, settings


@pytest.mark.parametrize(("stage", "figure"), [("sft", "loss"), ("grpo", "reward")])
def test_a_released_checkpoint_resumes_as_its_release_went_on(released, stage, figure):
    folder, data, settings = released
    killed = folder / f"killed-in-{stage}"
    train(killed, data, **settings)
    assert report(killed, stage)["resumed_from_step"] == 2
    resumed, expected = (
        [step[figure] for step in rows(run / stage / "history.jsonl")]
        for run in (killed, folder / "whole")
    )
    assert len(set(expected)) > 2
    # The micro-batches are now larger, so the sums are rounded differently.
    assert resumed == pytest.approx(expected, rel=0.002)
    assert weights(killed / "final").keys() == weights(folder / "whole/final").keys()
