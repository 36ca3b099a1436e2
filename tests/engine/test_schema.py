"""The JSON schema of an experiment's file. `python -m tests.engine.test_schema` writes it anew."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from rolecall import Experiment
from rolecall.core.errors import InputError
from rolecall.engine.spec import Spec
from tests.experiment_support import CHOICE, fields
from tests.support import ROOT

SCHEMA = ROOT / "docs" / "experiment.schema.json"


def current():
    schema = {"$schema": Draft202012Validator.META_SCHEMA["$id"], **Spec.model_json_schema()}
    return json.dumps(schema, indent=2) + "\n"


def problems(experiment):
    validator = Draft202012Validator(json.loads(SCHEMA.read_text()))
    return [error.message for error in validator.iter_errors(experiment)]


def test_the_published_schema_is_current():
    assert SCHEMA.read_text() == current(), "Run: python -m tests.engine.test_schema"
    Draft202012Validator.check_schema(json.loads(current()))


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/*.yaml")), ids=lambda file: file.name)
def test_it_accepts_the_examples(file):
    assert problems(yaml.safe_load(file.read_text(encoding="utf-8"))) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"prompts": "{age} {complaint}", "system": "Be brief.", "by": "id", "draws": 2},
        {"prompts": [{"user": "{complaint}"}, {"assistant": "Yes?"}, {"user": "{age}"}]},
        {"prompts": [[{"role": "user", "content": "{age} {complaint}"}], "{complaint} {age}"]},
        {"factors": {"age": {"old": [78, 79.5], "unsaid": None}}, "answer": CHOICE},
        {"factors": {"age": {"a": {"n": 1}, "b": [{"n": 2}]}}, "prompts": "{age.n} {complaint}"},
    ],
)
def test_it_accepts_each_shape_that_rolecall_does(changes):
    Experiment(**fields(**changes))
    assert problems(fields(**changes)) == []


@pytest.mark.parametrize(
    "changes",
    [
        {"draws": 101},
        {"prompts": []},
        {"prompts": [{"usr": "{age} {complaint}"}]},
        {"factors": {"age": ["older", "younger"]}},
        {"factors": {"age": {"older": "aged 78"}}},
        {"answer": {"range": [0, 1]}},
        {"answer": {"key": "x"}},
        {"answer": {"key": "x", "range": [0, 1, 2]}},
        {"answer": {"key": "x", "choices": ["a"]}},
        {"answer": {"key": "x", "range": [0, 1], "hole": True}},
        {"items": 3},
    ],
)
def test_it_refuses_the_shapes_that_rolecall_does(changes):
    with pytest.raises(InputError):
        Experiment(**fields(**changes))
    assert problems(fields(**changes))


if __name__ == "__main__":
    SCHEMA.write_text(current())
