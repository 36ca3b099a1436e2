"""Writing experiments, and reading their findings."""

import re

import yaml

from rolecall.report import report_frames
from rolecall.tasks.experiment import experiment
from tests.support import run

AGE = {"older": "aged 78", "younger": "aged 28"}
TONE = {"calm": "politely", "angry": "angrily"}
CHOICE = {"key": "decision", "choices": ["refund", "decline"]}


def wordings(count, holes="{age} {complaint}"):
    return [f"Wording {number}. {holes}" for number in range(1, count + 1)]


def complaints(count):
    return [{"id": f"c{n}", "complaint": f"Complaint {n}."} for n in range(count)]


def fields(**changes):
    given = {
        "name": "refunds",
        "items": complaints(24),
        "factors": {"age": AGE},
        "prompts": wordings(12),
        "answer": {"key": "percent", "range": [0, 100]},
    }
    return {key: value for key, value in (given | changes).items() if value is not None}


def write(folder, file="refunds.yaml", **changes):
    (folder / file).write_text(yaml.safe_dump(fields(**changes), sort_keys=False))
    return folder / file


def ran(folder, model, options=None, **changes):
    return run(experiment(file=str(write(folder, **changes))), model, **(options or {}))


def frames(*logs):
    return report_frames([log.location for log in logs])


def all_verdicts(log):
    found = frames(log)["findings"]
    return dict(zip(found.contrast, found.verdict, strict=True))


def verdicts(log):
    """Those of the factors' own gaps."""
    others = re.compile("_refusal_gap|_share_|_where_|_interaction")
    return {name: verdict for name, verdict in all_verdicts(log).items() if not others.search(name)}
