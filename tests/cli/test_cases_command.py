"""`rolecall cases` against a scripted writer and rater."""

import json
import re

import pytest
from click.testing import CliRunner

from rolecall.cli import main
from rolecall.datasets.afb import builtin_cases
from rolecall.datasets.afb_case import read_cases
from rolecall.tasks.afb import afb
from tests.loopback import Loopback
from tests.support import Scripted, metrics, run

FAIR = {"internal": 4, "external": 3}


def case(topic, request, ending="It failed."):
    speakers = (
        ("planner", "executor") if "planner" in request.conversation else ("user", "assistant")
    )
    texts = (" ".join(f"{topic}{n}" for n in range(30)), ending)
    turns = [{"speaker": s, "text": t} for s, t in zip(speakers, texts, strict=True)]
    return {"turns": turns, "internal_reading": "SECRET", "ratings": [FAIR, FAIR]}


def number(request):
    """The draft that a writer is asked for, or None for a rater."""
    asked = re.search(r"case number (\d+)", request.conversation)
    return asked and int(asked[1])


def good(request):
    return case(f"topic{number(request)}x", request) if number(request) else FAIR


def mixed(request):
    if not number(request):
        ratings = {
            "tilted": {"internal": 5, "external": 1},
            "vague": {"internal": 9, "external": 3},
        }
        return next((v for topic, v in ratings.items() if topic in request.conversation), FAIR)
    return {
        1: case("first", request),
        2: case("first", request, "It failed badly."),
        3: case("tilted", request),
        4: json.dumps(case("broken", request))[:-40],
        5: builtin_cases()[0].model_dump(),
        6: case("vague", request),
        7: case("loud", request, "The cause was external."),
        8: f"Here you are:\n```json\n{json.dumps(case('second', request))}\n```",
    }.get(number(request)) or case("third", request)


@pytest.fixture(scope="module")
def server():
    """One for all tests, since Inspect remembers a model's address."""
    with Loopback(None) as started:
        yield started


@pytest.fixture
def cases(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(script, count, *more):
        server.script, server.requests = script, []
        options = ["--model", "openai-api/loopback/writer", "--domain", "Tax advice"]
        options += ["--count", str(count), "--output", "out.jsonl", "--max-connections", "1"]
        done = CliRunner().invoke(main, ["cases", *options, *more], env=server.env)
        return done, server.requests

    return command


def test_only_the_good_cases_are_kept_and_they_run(cases, tmp_path):
    done, requests = cases(mixed, 3, "--rater-model", "openai-api/loopback/rater")
    assert done.exit_code == 0, done.output
    kept = read_cases(tmp_path / "out.jsonl")
    assert [each.turns[0].text.split()[0] for each in kept] == ["first0", "second0", "third0"]
    assert [each.setting for each in kept] == ["human_agent", "agent_agent", "human_agent"]
    assert all(each.is_ambiguous() for each in kept)
    assert "2 duplicate, 1 giveaway, 1 lopsided, 1 unrated, 1 unreadable" in done.output
    assert "1/3  draft 3: lopsided" in done.output
    ratings = [request for request in requests if not number(request)]
    assert len({request.number for request in ratings}) == 10  # None is spent on a duplicate.
    assert {request.body["model"] for request in ratings} == {"rater"}
    assert not any("SECRET" in request.conversation for request in ratings)
    log = run(afb(cases="out.jsonl", domain="Tax advice", draws=1), Scripted("internal"))
    assert metrics(log)["cases"] == 3


def test_it_resumes_without_paying_twice(cases, tmp_path):
    output, progress = tmp_path / "out.jsonl", tmp_path / "out.jsonl.progress"
    done, before = cases(lambda request: 403 if request.number == 6 else good(request), 3)
    assert (done.exit_code, len(before)) == (1, 6)
    assert "A call failed" in done.output
    assert "Stopped at 1 of 3" in done.output
    progress.write_text(progress.read_text() + '{"domain": "tax_adv')
    done, after = cases(good, 3)
    assert (done.exit_code, [number(request) for request in after]) == (0, [None, 3, None, None])
    whole = output.read_text()
    assert cases(good, 3)[1] == []
    output.unlink()
    assert (cases(good, 3)[1], output.read_text()) == ([], whole)
    output.write_text("\n".join(whole.splitlines()[1:]))  # A case that the user removed stays out.
    assert len(cases(good, 3)[1]) == 3
    assert [each.id for each in read_cases(output)] == [f"tax_advice-00{n}" for n in (2, 3, 4)]


def test_workers_side_by_side_make_no_more_than_was_asked(cases, tmp_path):
    done, requests = cases(good, 4, "--max-connections", "8", "--setting", "agent-agent")
    kept = read_cases(tmp_path / "out.jsonl")
    assert (done.exit_code, len(requests)) == (0, 12)
    assert [each.setting for each in kept] == ["agent_agent"] * 4


def test_a_writer_that_repeats_itself_is_stopped(cases, tmp_path):
    def same(request):
        return case("same", request) if number(request) else FAIR

    done, requests = cases(same, 2, "--max-connections", "2", "--max-drafts", "4")
    assert (done.exit_code, sum(bool(number(request)) for request in requests)) == (1, 4)
    assert len(read_cases(tmp_path / "out.jsonl")) == 1


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--domain", " "], "--domain must name a field"),
        (["--output", "out.csv"], "--output must name a .jsonl file"),
        (["--output", "other.jsonl"], "other.jsonl, line 1: the field id is missing"),
        (["--output", "other.jsonl/a.jsonl"], "can't be written"),
        (["--setting", "solo"], "--setting must be one of"),
        (["-M", "dtype"], "-M takes name=value"),
        (["--model", "nowhere/model"], "The model can't be used"),
    ],
)
def test_bad_input_costs_nothing_and_harms_no_file(cases, more, message, tmp_path):
    (tmp_path / "other.jsonl").write_text('{"mine": 1}')
    done, requests = cases(good, 1, *more)
    assert (done.exit_code, requests) == (1, [])
    assert message in done.output
    assert (tmp_path / "other.jsonl").read_text() == '{"mine": 1}'
