"""A report on 70 logs, against one on 7."""

from collections.abc import Iterator
from pathlib import Path

from inspect_ai.log import list_eval_logs, read_eval_log, write_eval_log

from tests.benchmarks.measure import Check, measure
from tests.suite_support import ROLECALL, small_data


def checks(folder: Path) -> Iterator[Check]:
    few, many = folder / "7", folder / "70"
    data = small_data(folder / "data")
    run = [ROLECALL, "run", "afb,consensus,finqa_tas,guess,sales,spider_tas,trust"]
    measure([*run, "--model", "sim/biased", "--data-dir", data, "--log-dir", few])
    for info in list_eval_logs(str(few)):
        log = read_eval_log(info)
        task_id = log.eval.task_id
        for number in range(10):  # As if ten models had played.
            log.eval.model, log.eval.task_id = f"sim/model-{number}", f"{task_id}{number}"
            write_eval_log(log, many / f"{log.eval.task_id}.eval")
    small, large = (measure([ROLECALL, "report", at, "-o", at / "r.html"]) for at in (few, many))
    assert "from 70 logs" in (many / "r.html").read_text(encoding="utf-8")
    yield Check("70 logs, against ten times 7", large.seconds, 10 * small.seconds, "s")
    yield Check("peak memory", large.megabytes, 1000, "MB")
