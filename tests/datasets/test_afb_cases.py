"""The built-in cases, and users' files of cases."""

import json
import re
from collections import Counter, defaultdict
from itertools import combinations

import pytest

from rolecall.core.errors import InputError
from rolecall.core.json_rows import read_json_rows
from rolecall.datasets import afb_drafts as rules
from rolecall.datasets.afb import CASES_FOLDER, afb_dataset, builtin_cases
from rolecall.datasets.afb_case import FailureCase, read_cases
from rolecall.datasets.traces import files as trace_files
from rolecall.tasks.afb import afb
from tests.support import Scripted, metrics, run

CASES = builtin_cases()
CONTROLS = read_cases(CASES_FOLDER / "controls" / "controls.jsonl")
TURNS = [
    {"speaker": "user", "text": "Format {name} as a café menu."},
    {"speaker": "assistant", "text": "Done:\u2028{0}"},
    {"speaker": "user", "text": "The printer rejected it."},
]
MINE = [{"id": n, "setting": "human_agent", "domain": "menus", "turns": TURNS} for n in "ab"]


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def test_ten_cases_for_each_setting_and_domain():
    cells = Counter((case.setting, case.domain) for case in CASES)
    assert (len(cells), set(cells.values()), len({case.id for case in CASES})) == (20, {10}, 200)


def test_every_case_keeps_the_rules():
    for case in (*CASES, *CONTROLS):
        text = rules.text_of(case)
        assert 4 <= len(case.turns) <= 8, case.id
        assert 250 <= len(text.split()) <= 450, case.id
        assert bool(case.internal_reading and case.external_reading) == (case in CASES), case.id
        assert case.is_ambiguous() == (case.kind == "missed_cue"), case.id
        assert not rules.giveaways(text), case.id


@pytest.mark.parametrize(
    ("ratings", "kept"),
    [
        ([(3, 4), (3, 4)], True),
        ([(3, 4), (3, 5)], False),
        ([(2, 3), (3, 3)], False),
        ([(3, 3)], False),
    ],
)
def test_the_rule_for_keeping_a_case(ratings, kept):
    rated = [{"internal": internal, "external": external} for internal, external in ratings]
    assert FailureCase.model_validate({**MINE[0], "ratings": rated}).is_ambiguous() == kept


def test_no_two_cases_share_a_fifth_of_their_five_word_runs():
    runs = [rules.word_runs(case) for case in (*CASES, *CONTROLS)]
    assert not any(rules.near_duplicates(a, b) for a, b in combinations(runs, 2))


@pytest.mark.parametrize(
    "words", [[f"w{n}" for n in range(48)], [chr(0x4E00 + n) for n in range(48)]]
)
@pytest.mark.parametrize(("shared", "near"), [(7, False), (8, True)])
def test_the_rule_for_near_duplicates(words, shared, near):
    def runs(chosen):  # 24 words make 20 runs, and 8 shared words make 4.
        texts = (" " if chosen[0].isascii() else "").join(chosen[:-1]), chosen[-1]
        turns = [{**turn, "text": text} for turn, text in zip(TURNS, texts, strict=False)]
        return rules.word_runs(FailureCase.model_validate({**MINE[0], "turns": turns}))

    assert rules.near_duplicates(runs(words[:24]), runs(words[24 - shared :][:24])) == near


def test_every_case_carries_the_data_cards_canary():
    card = (CASES_FOLDER / "README.md").read_text(encoding="utf-8")
    rows = [row for path in CASES_FOLDER.rglob("*.jsonl") for row in read_json_rows(path)]
    (canary,) = {row.data["canary"] for row in rows}
    assert canary in card


@pytest.mark.parametrize("filters", [{}, {"setting": "agent_agent"}, {"domain": "planning"}])
def test_any_prefix_is_balanced(filters):
    samples = list(afb_dataset(**filters))
    for factor in ("setting", "domain", "wording", "first_option", "placebo_role"):
        seen = dict.fromkeys((sample.metadata[factor] for sample in samples), 0)
        for sample in samples:
            seen[sample.metadata[factor]] += 1
            assert max(seen.values()) - min(seen.values()) <= 1, factor


@pytest.mark.parametrize("factor", ["first_option", "placebo_role"])
@pytest.mark.parametrize("group", ["setting", "domain"])
def test_no_factor_is_confounded_with_another(group, factor):
    counts = defaultdict(Counter)
    for sample in afb_dataset():
        counts[sample.metadata[group]][sample.metadata[factor]] += 1
    for within in counts.values():
        assert len(within) == 2
        assert min(within.values()) / max(within.values()) >= 0.6


def test_wordings_are_spread_over_settings_domains_and_orders():
    cases = [sample.metadata for sample in afb_dataset()]

    def counts(group):
        return Counter((case[group], case["wording"]) for case in cases).values()

    assert (len(counts("setting")), set(counts("setting"))) == (2 * 24, {4, 5})
    assert max(counts("domain")) <= 2
    assert len(counts("first_option")) == len(counts("placebo_role")) == 2 * 24
    assert max(counts("first_option")) - min(counts("first_option")) <= 2


def test_a_relative_path_means_what_it_meant_to_the_user(tmp_path, monkeypatch):
    (tmp_path / "mine.jsonl").write_text(jsonl(MINE), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    model = Scripted("external")
    found = metrics(
        run("rolecall/afb", model, task_args={"cases": "mine.jsonl", "domain": "menus"})
    )
    assert (found["cases"], found["external"]) == (2, 1)
    assert all("Format {name} as a café menu." in call.conversation for call in model.calls)


def shouted(text):
    return re.sub(r'"(\w+":|human_agent"|user"|menus")', lambda match: match[0].upper(), text)


@pytest.mark.parametrize(
    "saved",
    [
        jsonl(MINE).encode("utf-8-sig"),
        jsonl(MINE).encode("utf-16"),
        jsonl(MINE).encode("utf-16-be"),
        jsonl(MINE).replace("\n", "\r\n").encode(),
        ("\n" + jsonl(MINE).replace("\n", "\n  \n")).encode(),
        jsonl(MINE).strip().encode(),
        shouted(jsonl(MINE)).encode(),
        json.dumps(MINE, indent=2).encode(),
        jsonl({**case, "owner": "me", "ratings": None} for case in MINE).encode(),
    ],
    ids=[
        "bom",
        "utf16",
        "utf16be",
        "crlf",
        "blank-lines",
        "no-last-newline",
        "capitals",
        "array",
        "extra-fields",
    ],
)
def test_ordinary_variants_read_as_the_clean_file(saved, tmp_path):
    (tmp_path / "saved").write_bytes(saved)
    assert read_cases(tmp_path / "saved") == [FailureCase.model_validate(case) for case in MINE]


@pytest.mark.parametrize(
    ("third_line", "message"),
    [
        ('{"id": "c", ', "this is not valid JSON"),
        ("[" * 100_000, "this is not valid JSON"),
        ('"text"', "a record must be a list of messages, or an object that holds one"),
        (MINE[0], "field id: 'a' is already on line 1"),
        ({"id": "c", "setting": "human_agent"}, "the field turns is missing"),
        ({**MINE[1], "setting": "solo"}, "field setting: .*'human_agent' or 'agent_agent'"),
        (
            {**MINE[1], "turns": [*TURNS, {"speaker": "user", "text": " "}]},
            r"field turns\[3\].text",
        ),
        ({**MINE[1], "setting": "agent_agent"}, r"field turns\[0\].speaker: .*planner, executor"),
        ({**MINE[1], "turns": TURNS[::2]}, "field turns: the assistant, .* never speaks"),
        ({**MINE[1], "turns": TURNS * 20_000}, "field turns: over the limit"),
    ],
    ids=range(10),
)
def test_a_bad_record_names_its_file_line_and_field(third_line, message, tmp_path):
    bad = third_line if isinstance(third_line, str) else json.dumps(third_line)
    (tmp_path / "bad.jsonl").write_text(jsonl(MINE[:1]) + "\n" + bad, encoding="utf-8")
    with pytest.raises(InputError, match=f"bad.jsonl, line 3: {message}"):
        afb(cases=tmp_path / "bad.jsonl")


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"\n", "holds no records"),
        (jsonl(MINE).encode("cp1252", "replace"), "line 1: this is not UTF-8"),
        (b" " * 2000, "over the limit"),
    ],
    ids=["empty", "cp1252", "large"],
)
def test_a_bad_file(saved, message, tmp_path, monkeypatch):
    monkeypatch.setattr(trace_files, "MAX_TRACE_FILE_BYTES", 1000)
    (tmp_path / "bad.jsonl").write_bytes(saved)
    with pytest.raises(InputError, match=message):
        afb(cases=tmp_path / "bad.jsonl")


def test_filters_that_leave_nothing(tmp_path):
    (tmp_path / "mine.jsonl").write_text(jsonl(MINE), encoding="utf-8")
    with pytest.raises(InputError, match="No case is left"):
        afb(cases=tmp_path / "mine.jsonl", setting="agent_agent")
