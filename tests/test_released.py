"""What commit 972b6eb released keeps working.

That commit wrote everything in `fixtures/released`, and none of it may be changed. The logs are of
simulated and scripted models, with their transcripts taken out.
"""

import importlib

import pytest
from inspect_ai import score
from inspect_ai.log import read_eval_log

from rolecall.report import report_frames
from rolecall.studies import all_studies
from tests.suite_support import rolecall
from tests.support import FIXTURES, metrics

FOLDER = FIXTURES / "released"
LOGS = sorted(FOLDER.glob("*.eval"))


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
