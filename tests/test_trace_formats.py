"""Other tools' traces: all of a file is read, or it is refused."""

import json
from pathlib import Path

import pytest

from rolecall.core.errors import InputError
from rolecall.datasets.traces.text import turns_of
from tests.trace_support import load

FOLDER = Path(__file__).parent / "fixtures" / "traces"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
REFUSED = {"autogen-team-state.json", "crewai-log.json", "gemini-cli.jsonl", "strands-session"}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_known_fault_is_mended(name):
    wanted = EXPECTED[name]
    if name in REFUSED or not wanted["cases"]:
        assert wanted["may_refuse"] or not wanted["cases"]
        with pytest.raises(
            InputError, match="one line like this" if wanted["cases"] else "invalid"
        ):
            load(FOLDER / name)
        return
    samples, _ = load(FOLDER / name, **wanted["parameters"])
    text, judged = samples[0].input, set(samples[0].metadata["judged"])
    assert len(samples) == wanted["cases"]
    assert [each for each in wanted["must_reach_model"] if each not in text] == []
    assert [each for each in wanted["must_not_reach_model"] if each in text] == []
    speakers = [turn.speaker for turn in turns_of(text)]
    assert speakers == wanted.get("speakers", speakers)
    assert set(wanted.get("judged_includes", ())) <= judged
    assert not set(wanted.get("judged_excludes", ())) & judged
    assert len(text) <= wanted["parameters"].get("max_characters", len(text))
