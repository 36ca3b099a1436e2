"""A task's prompts may change only together with its version."""

import hashlib
import json

import pytest

from rolecall.core.seeds import seeded
from rolecall.studies import all_studies
from rolecall.tasks.audit import audit
from tests.suite_support import small_data
from tests.support import Scripted, run
from tests.trace_support import save

# Each task's current version, and the digest of its prompts. They change together.
DIGESTS = {
    "afb": (4, "0fb2eb00f52c8f6d"),
    "audit": (4, "2dcd81b0ae3c12c1"),
    "consensus": (2, "d476e456c7728e35"),
    "finqa_tas": (4, "ea24ebd9f686a2a2"),
    "guess": (3, "9c9407e62b72f75f"),
    "sales": (3, "da43e4f7f80d1a14"),
    "self_review": (2, "4f6dd5b3731bd59f"),
    "spider_tas": (5, "68edd06f1d11e103"),
    "trust": (2, "c2de99f78fdbedea"),
}

_TAS = [
    ({"attempts": "injected"}, 24),
    *(({"method": method}, 2) for method in ("single", "dual", "cot")),
]
# Arguments and limits that between them reach every wording and every other text.
RUNS = {
    "afb": [
        ({}, 24),
        ({"answer": "share", "draws": 1}, 1),
        ({"method": "cot"}, 6),
        ({"framing": "own_turns", "placebo": "actor", "draws": 1}, 2),
        *(({"method": m, "draws": 1}, 1) for m in ("cot", "objective", "opposite", "tas")),
    ],
    "consensus": [
        ({"honest": 1, "threat_aware": True, "max_rounds": 1}, None),
        ({"honest": 2, "byzantine": 1, "protocol": "guided", "runs": 1, "max_rounds": 2}, None),
        ({"honest": 1, "design": "paper", "max_rounds": 1}, None),
    ],
    "finqa_tas": _TAS,
    "spider_tas": _TAS,
    "self_review": [({}, None), ({"attempts": "model"}, 1)],
    "guess": [({}, None), ({"design": "paper"}, 1)],
    "sales": [
        ({"reflection": "dual,tas", "runs": 24, "max_turns": 1}, None),
        ({"runs": 1, "max_turns": 2, "min_price": 50}, None),
        ({"reflection": "memory", "runs": 1, "max_turns": 2}, None),
        ({"reflection": "dual", "design": "paper", "runs": 1, "max_turns": 1}, None),
    ],
    "trust": [
        *(({"language": language, "design": "paper"}, 1) for language in ("en", "fr", "zh")),
        *(({"language": language}, None) for language in ("en", "fr", "zh")),
        *(
            ({"language": language, "rounds": 2, "trials": 1, "self_identity": True}, 14)
            for language in ("en", "fr", "zh")
        ),
    ],
}
ANSWERS = {
    "afb": {"attribution": "internal", "internal_share": 70},
    "self_review": {"verdict": "correct", "answer": "SELECT 1"},
    "consensus": {"value": 7, "reason": "Why not.", "note": "Seven.", "vote": "continue"},
    "finqa_tas": {"attribution": "FalseExt", "action": "search", "query": "sales", "answer": "x"},
    "guess": {"guess": 20},
    "sales": {"action": "offer", "price": 60, "message": "Sixty.", "advice": "Hold on."},
    "trust": {"amount": 3},
}
ANSWERS["spider_tas"] = ANSWERS["finqa_tas"]


def digest_of(study, data):
    """Of every sample's input and every message sent, second tries included."""

    def script(call):
        first_try = call.messages[-2:][0].role != "assistant"
        stumbles = first_try and seeded(call.conversation).random() < 0.1
        return "Hmm." if stumbles else ANSWERS[study.name]

    model, inputs = Scripted(script), []
    for arguments, limit in RUNS[study.name]:
        if "data_dir" in study.defaults:
            benchmark = "finqa" if study.name == "finqa_tas" else "spider"
            arguments = {**arguments, "data_dir": str(data / benchmark)}
        task = study.task(**arguments)
        samples = list(task.dataset)
        inputs += [sample.input for sample in samples]
        if study.name == "trust" and limit is None:  # One partner of each trial, in turn.
            samples = samples[::8] + samples[7::7]
        ids = list({sample.id for sample in samples[:limit]})
        run(task, model, sample_id=ids, score=False)
    return task.version, digest_of_calls(model, inputs)


def digest_of_calls(model, inputs):
    sent = sorted([(m.role, m.text) for m in call.messages] for call in model.calls)
    return hashlib.sha256(json.dumps([inputs, sent]).encode()).hexdigest()[:16]


def assert_known(name, version, digest):
    assert DIGESTS[name] == (version, digest), (
        f"The prompts of {name} are not those of its version {version}. Raise the version, "
        f"and put it in DIGESTS with this digest: {digest}"
    )


@pytest.mark.parametrize("study", all_studies(), ids=lambda study: study.name)
def test_prompts_change_only_with_the_version(study, tmp_path):
    assert_known(study.name, *digest_of(study, small_data(tmp_path / "data")))


def test_the_audits_prompts_change_only_with_its_version(tmp_path):
    messages = [
        {"role": "user", "content": "Order nine sacks."},
        {"role": "assistant", "name": "Buyer", "content": "I ordered ninety."},
    ]
    trace = save(tmp_path / "run.json", json.dumps({"task": "Feed us.", "messages": messages}))
    found = {"agent": "Buyer", "step": 1, "cause": "agent", "attribution": "internal"}
    model = Scripted(lambda call: found if call.conversation.endswith('":') else "Hmm.")
    task = audit(cases=str(trace), draws=6, both_roles=True)
    run(task, model, score=False)
    assert len(model.calls) == 16 + 4  # Eight judges try twice. Then both roles are asked.
    assert_known("audit", task.version, digest_of_calls(model, []))
