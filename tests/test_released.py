"""What commit 972b6eb released keeps working: its logs, its Python names and its flags.

That commit wrote everything in `fixtures/released`, and none of it may be changed. The logs are of
simulated and scripted models, with their transcripts taken out.
"""

import importlib
from pathlib import Path

import pytest
import yaml
from inspect_ai import score
from inspect_ai.log import read_eval_log

from rolecall.report import report_frames
from rolecall.studies import all_studies
from tests.interface import described, flags, still_takes
from tests.suite_support import rolecall
from tests.support import metrics

FOLDER = Path(__file__).parent / "fixtures" / "released"
LOGS = sorted(FOLDER.glob("*.eval"))
INTERFACE = yaml.safe_load((FOLDER / "interface.yaml").read_text(encoding="utf-8"))
NEEDS_TORCH = set(INTERFACE["needs_torch"])


def point_estimates(figures):
    return {name: v for name, v in figures.items() if not name.endswith(("_low", "_high", "_p"))}


def test_there_is_a_log_of_every_released_task():
    assert len({read_eval_log(log, header_only=True).eval.task for log in LOGS}) == 7


@pytest.mark.parametrize("file", LOGS, ids=lambda file: file.stem)
def test_a_released_log_has_the_same_point_estimates(file):
    released = metrics(read_eval_log(file, header_only=True))
    frames = report_frames(file)
    reported = dict(zip(frames["metrics"].metric, frames["metrics"].value, strict=True))
    wanted = point_estimates(released)
    assert {name: reported.get(name) for name in wanted} == pytest.approx(wanted, abs=1e-9)
    for table, columns in INTERFACE["tables"].items():
        assert list(frames[table].columns[: len(columns)]) == columns


@pytest.mark.parametrize("file", LOGS, ids=lambda file: file.stem)
def test_a_released_log_is_scored_again_with_every_metric(file):
    log = read_eval_log(file)
    (study,) = (each for each in all_studies() if log.eval.task.endswith(f"/{each.name}"))
    module = importlib.import_module(f"rolecall.scorers.{study.scorer.removesuffix('_scorer')}")
    scorer = getattr(module, study.scorer)()
    again = metrics(score(log, scorer, action="overwrite", model="mockllm/model"))
    wanted = point_estimates(metrics(log))
    assert set(metrics(log)) <= set(again)
    assert {name: again[name] for name in wanted} == pytest.approx(wanted, abs=1e-9)


def test_the_released_logs_make_one_page(tmp_path):
    done = rolecall("report", FOLDER, "--output", tmp_path / "report.html")
    assert done.exit_code == 0, done.output
    assert f"from {len(LOGS)} logs" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (name in NEEDS_TORCH))
        for name in INTERFACE["modules"]
    ],
)
def test_released_names_take_the_released_arguments(name):
    released = INTERFACE["modules"][name]
    now = described(importlib.import_module(name), {each.split(".")[0] for each in released})
    broken = [n for n, was in released.items() if n not in now or not still_takes(was, now[n])]
    assert broken == []


def test_released_flags_are_still_there():
    now = flags()
    assert {c: set(was) - set(now[c]) for c, was in INTERFACE["flags"].items()} == {
        command: set() for command in INTERFACE["flags"]
    }


@pytest.mark.parametrize(
    ("now", "fits"),
    [
        (["a", "b=", "*c=", "*d="], True),
        (["a=", "b=", "c="], True),
        (["b=", "a", "*c="], False),
        (["a", "b", "*c="], False),
        (["a", "b="], False),
        (["a", "b=", "*c=", "*d"], False),
        (["a", "*b=", "*c="], False),
    ],
)
def test_a_changed_signature_is_noticed(now, fits):
    assert still_takes(["a", "b=", "*c="], now) == fits
