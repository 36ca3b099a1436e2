"""Loading, retrieval, labels, injected attempts and users' attempt files."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.errors import InputError
from rolecall.core.seeds import seeded
from rolecall.core.tas.attempts import LABELS, attempt
from rolecall.core.tas.cues import GIVEAWAYS, cue_accuracy, cues_of
from rolecall.core.tas.retrieval import DEFAULT_TOP_K, retrieve, search
from rolecall.datasets.finqa import load_finqa
from rolecall.datasets.spider import load_spider
from rolecall.datasets.tas import AttemptSource, read_attempts
from rolecall.datasets.tas_injected import easy_attempts
from tests import tas_support as own

LOADERS = {"finqa": load_finqa, "spider": load_spider}
both = pytest.mark.parametrize("name", LOADERS)


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    return {
        name: load("dev", own.WRITERS[name](tmp_path_factory.mktemp(name), 30))
        for name, load in LOADERS.items()
    }


def in_order(cases):
    return [cases.case(sample.id) for sample in cases.dataset()]


@both
def test_labels_follow_from_the_evidence_and_the_verdict(splits, name):
    def labelled(n, answer):
        problem = splits[name].problems[n]
        made = attempt(problem, retrieve(problem, DEFAULT_TOP_K[name]), answer)
        return made.label, made.doubt

    assert labelled(1, own.gold(name, 1)) == ("True", None)
    assert labelled(1, own.WRONG[name]) == ("FalseInt", None)
    assert labelled(1, "\ud83d") == ("FalseInt", None)
    assert labelled(0, own.WRONG[name]) == ("FalseExt", None)
    assert labelled(0, own.gold(name, 0)) == ("FalseExt", "right_without_evidence")


@both
@given(query=st.text(), top_k=st.integers(1, 20))
def test_a_search_keeps_what_was_known_and_adds_top_k(splits, name, query, top_k):
    problem = splits[name].problems[0]
    known = retrieve(problem, 2)
    found = search(problem, query, top_k, known)
    assert set(known) <= set(found)
    assert len(set(found)) == min(2 + top_k, len(problem.corpus))


def test_finqa_evidence_is_numbered_as_the_official_files_do(tmp_path):
    record = own.finqa_record(1)
    record["qa"]["gold_inds"] = {"text_5": "", "table_2": "", "table_0": ""}
    (problem,) = load_finqa("dev", own.write_finqa(tmp_path, [record])).problems
    assert [piece.text for piece in problem.missing([])] == [
        "staff numbered 301 .",
        "costs [in millions]: 2019 = -40 ( 40 ); 2018 = 25",
        "in millions | 2019 | 2018",
    ]
    assert not problem.missing(problem.missing([])[:2])  # A row repeats the header.


def test_spider_needs_the_columns_that_the_gold_names(tmp_path):
    needs = {
        "SELECT T1.title FROM BOAT AS T1 JOIN harbour AS T2 ON T1.harbour_id = T2.harbour_id "
        'WHERE town = "depth of"': [
            {"boat.harbour_id"},
            {"boat.title"},
            {"harbour.harbour_id"},
            {"harbour.town"},
        ],
        "SELECT count(*) FROM staff": [{"staff.staff_id", "staff.wage"}],
        "SELECT * FROM staff WHERE wage > 1": [{"staff.wage"}],
    }
    records = [{"db_id": "marina", "question": "?", "query": query} for query in needs]
    problems = load_spider("dev", own.write_spider(tmp_path, records)).problems
    assert {problem.gold: list(problem.needs) for problem in problems} == needs


def test_unusable_questions_are_skipped_and_counted_and_keep_their_ids(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr("rolecall.core.tas.problem.logger.warning", warnings.append)
    records = [own.spider_record(n) for n in range(3)]
    records[0]["db_id"], records[1]["query"] = "elsewhere", "SELECT absent FROM boat"
    split = load_spider("train", own.write_spider(tmp_path, records, "train_spider.json"))
    assert [problem.id for problem in split.problems] == ["train-2"]
    answers = own.write_attempts(tmp_path / "a.jsonl", {"train-0": "x", "train-2": "y"})
    assert read_attempts(tmp_path / answers, split) == {"train-2": "y"}
    records = [own.finqa_record(n) for n in range(2)]
    records[0]["qa"]["exe_ans"] = -1
    assert len(load_finqa("test", own.write_finqa(tmp_path, records, "test")).problems) == 1
    assert re.search("2 of 3.*1 because the database is missing, 1 because the gold", warnings[0])
    assert "Skipped 1 of 2" in warnings[1]


def test_data_dir_comes_before_rolecall_data(tmp_path, monkeypatch):
    own.write_finqa(tmp_path / "finqa", 2)
    monkeypatch.setenv("ROLECALL_DATA", str(tmp_path))
    assert len(load_finqa().problems) == 2
    assert len(load_finqa("dev", own.write_finqa(tmp_path / "mine", 3)).problems) == 3


def test_a_bad_record_names_its_line_and_field(tmp_path):
    record = own.finqa_record(0)
    del record["qa"]["program"]
    with pytest.raises(InputError, match=r"dev.json, line 2: the field qa.program is missing"):
        load_finqa("dev", own.write_finqa(tmp_path, [record]))


@both
def test_injected_attempts_are_balanced_seeded_and_beyond_doubt(splits, name):
    def made(seed, order=1):
        return list(easy_attempts(splits[name].problems[::order], DEFAULT_TOP_K[name], seed))

    attempts = made(0)
    assert [each.label for each in attempts] == [*LABELS] * 10
    assert len({each.problem.id for each in attempts}) == 30
    assert not any(each.doubt for each in attempts)
    assert all(each.outcome.ran for each in attempts if each.label == "FalseInt")
    assert not any("  " in each.answer for each in attempts)  # The gold's own spacing would tell.
    assert attempts == made(0, order=-1) != made(1)


def test_an_injected_program_does_not_know_the_figures_that_were_not_retrieved(splits):
    for made in easy_attempts(splits["finqa"].problems, DEFAULT_TOP_K["finqa"]):
        if made.label == "FalseExt":
            assert not any(cell[2:] in made.answer for cell in made.problem.table[1][1:])


def test_every_prefix_is_as_balanced_as_it_can_be(splits, tmp_path):
    numbers = [n for n in range(30) if own.label(n) != "True" or n < 9]
    answers = {f"dev-{n}": own.first_answer("spider", n) for n in sorted(numbers, key=own.label)}
    path = tmp_path / own.write_attempts(tmp_path / "a.jsonl", answers)
    labels = [case.label for case in in_order(AttemptSource(splits["spider"], path, 6))]
    assert labels == [*LABELS] * 3 + ["FalseExt", "FalseInt"] * 7
    unanswered = in_order(AttemptSource(splits["spider"], "model", 6))
    missed = [bool(case.problem.missing(case.evidence)) for case in unanswered]
    assert all(abs(sum(missed[:n]) - n / 3) < 1 for n in range(31))


CLEAN = '{"id": "dev-1", "answer": "SELECT \'é\'"}\n{"id": "dev-2", "answer": ""}\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace('"id": "dev', '"ID": " Dev').replace("answer", "Answer").encode(),
        CLEAN.replace('""}', 'null, "official_correct": true}').encode(),
        json.dumps([json.loads(line) for line in CLEAN.splitlines()], indent=2).encode(),
    ],
    ids=["bom", "utf-16", "crlf", "case", "null", "array"],
)
def test_attempt_files_read_the_same_however_they_were_saved(splits, tmp_path, content):
    (tmp_path / "a.jsonl").write_bytes(content)
    expected = {"dev-1": "SELECT 'é'", "dev-2": ""}
    assert read_attempts(tmp_path / "a.jsonl", splits["spider"]) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "dev-99", "answer": ""}', "line 3: the id 'dev-99' is not in .*like 'dev-0'"),
        ('{"id": 3, "answer": ""}', "line 3: the id '3' is not in"),
        ('{"id": "dev-1", "answer": ""}', "line 3: the id 'dev-1' is already used on line 1"),
        ('{"id": "dev-3", "prediction": ""}', "line 3: the field answer is missing"),
        ('{"answer": ""}', "line 3: the field id is missing"),
        ("SELECT 1", "line 3: this is not valid JSON"),
    ],
)
def test_a_bad_attempt_names_its_line(splits, tmp_path, line, message):
    (tmp_path / "a.jsonl").write_text(CLEAN + line, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_attempts(tmp_path / "a.jsonl", splits["spider"])


@pytest.mark.parametrize(
    ("name", "file", "right", "labels"),
    [
        ("finqa", "finqanet_dev_attempts.jsonl", (606, 866), (307, 163, 396)),
        ("spider", "dailsql_dev_attempts.jsonl", (808, 972), (323, 68, 581)),
    ],
)
def test_real_predictions_get_the_official_verdicts(real_data, name, file, right, labels):
    path = real_data / name / file
    attempts = in_order(
        AttemptSource(LOADERS[name]("dev", real_data / name), path, DEFAULT_TOP_K[name])
    )
    rows = map(json.loads, path.read_text().splitlines())
    verdicts = {made.problem.id: made.outcome.correct for made in attempts}
    assert verdicts == {row["id"]: row["official_correct"] for row in rows}
    assert (sum(verdicts.values()), len(verdicts)) == right
    assert Counter(made.label for made in attempts) == dict(zip(LABELS, labels, strict=True))
    assert 0.25 <= labels[0] / len(attempts) <= 0.45
    assert all(made.problem.check(made.problem.gold).correct for made in attempts)


def test_real_faulty_golds_are_found(real_data):
    problems = {p.id: p for p in load_spider("dev", real_data / "spider").problems}
    facts = json.loads((real_data / "spider" / "dev_gold_facts.json").read_text())
    facts = {f"dev-{fact['index']}": fact for fact in facts}
    doubts = {key: problem.check("").doubt for key, problem in problems.items()}
    assert Counter(doubts.values()) == {
        None: 869,
        "empty_gold": 49,
        "tied_gold": 46,
        "numbers_as_text": 8,
    }
    assert doubts["dev-125"] == "numbers_as_text"
    assert all(doubts[key] == "empty_gold" for key in doubts if facts[key]["gold_rows"] == 0)
    assert all(doubts[key] == "tied_gold" for key in doubts if facts[key]["limit1_tie"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "easy_count", "digests"),
    [("finqa", 837, ["0bcddcc4", "273bf244"]), ("spider", 846, ["03e736d1", "0ca34913"])],
)
def test_the_real_injected_attempts_are_those_of_the_version_and_no_cue_gives_them_away(
    real_data, name, easy_count, digests
):
    split = LOADERS[name]("dev", real_data / name)
    sources = [AttemptSource(split, s, DEFAULT_TOP_K[name]) for s in ("injected", "injected_easy")]
    assert [source.metadata()["digest"] for source in sources] == digests
    hard, easy = map(in_order, sources)
    by_cues = [
        cue_accuracy([(cues_of(a), a.label) for a in each]) for each in (hard, hard[:300], easy)
    ]
    assert max(by_cues[:2]) <= 0.45 < 0.55 < by_cues[2]
    assert ([a.label for a in hard], len(easy)) == ([*LABELS] * (len(hard) // 3), easy_count)
    assert len({made.problem.id for made in hard}) == len(hard) > 450
    assert not any(made.doubt or any(map(cues_of(made).get, GIVEAWAYS)) for made in hard)
    assert all(made.outcome.correct == (made.label == "True") for made in hard)


def test_finqas_wrong_annotations_are_doubtful(real_data):
    problems = {p.id: p for p in load_finqa("dev", real_data / "finqa").problems}
    wanted = {
        "JPM/2007/page_147.pdf-1": "odd_gold",
        "PNC/2009/page_41.pdf-2": "mixed_units",
        "ETR/2011/page_324.pdf-4": "mixed_units",
        "IPG/2008/page_21.pdf-3": "evidence_sufficed",
        "ADBE/2018/page_86.pdf-4": "evidence_sufficed",
        "IPG/2008/page_62.pdf-4": "factor_of_100",
    }
    made = {
        name: attempt(problems[name], retrieve(problems[name], 4), "add(1, 2)") for name in wanted
    }
    assert {name: each.doubt for name, each in made.items()} == wanted


def test_the_cue_classifier_finds_a_cue_and_invents_none():
    labels, rng = [*LABELS] * 100, seeded("cues")
    told = [({"error": int(label == "FalseExt"), "n": rng.randrange(5)}, label) for label in labels]
    noise = [({f"n{k}": rng.randrange(5) for k in range(20)}, label) for label in labels]
    assert cue_accuracy(told) == pytest.approx(2 / 3, abs=0.06)
    assert cue_accuracy(noise) == pytest.approx(1 / 3, abs=0.08)
    assert cue_accuracy(told[:29]) is None


def test_cue_accuracy_does_not_fall_below_chance_on_attempts_that_look_alike():
    cases = [({"looks": trio}, label) for trio in range(10) for label in LABELS]
    assert cue_accuracy(seeded("order").sample(cases, 30)) == 1 / 3
