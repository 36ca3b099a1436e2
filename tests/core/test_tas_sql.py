"""Spider's execution match, and the limits on a model's SQL."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import permutations

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.tas import sql
from rolecall.core.tas.spider import cell_f1, same_rows
from rolecall.core.tas.sql import QueryError, run_query
from rolecall.datasets.spider import load_spider
from tests.tas_support import write_spider

POWER = "WITH car AS (SELECT CAST(column1 AS TEXT) AS power FROM (VALUES (90), (120), (200)))"
ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) "


@pytest.fixture(scope="module")
def problem(tmp_path_factory):
    folder = write_spider(tmp_path_factory.mktemp("a folder?#%"), 1)
    return load_spider("dev", folder).problems[0]


@pytest.mark.parametrize(
    ("gold", "answer", "correct"),
    [
        ("SELECT title, price FROM boat", "select price, title from BOAT;", True),
        ("SELECT title FROM boat", "SELECT title FROM boat ORDER BY price DESC", True),
        ("SELECT title FROM boat order by price", "SELECT title FROM boat ORDER BY title", False),
        ("SELECT DISTINCT colour FROM boat", "SELECT colour FROM boat", False),
        ("SELECT colour FROM boat", "VALUES ('red'), ('blue'), ('blue')", False),
        ("SELECT title FROM boat", "SELECT title, title FROM boat", False),
        ("SELECT 1", "SELECT '1'", False),
        ("SELECT 1", "SELECT 1.0", True),
        ("SELECT 1, 10", "SELECT 1.0, 10", False),  # The official match sorts cells by their text.
        ("SELECT 2", "SELECT count(*) FROM boat WHERE length > = 12 AND year ! = 0", True),
        ('SELECT title FROM boat WHERE colour = "blue"', "SELECT 'Skua' -- a comment", True),
        ("SELECT town FROM harbour", "VALUES ('Oban'), ('M')", True),  # One is not UTF-8.
        ("VALUES (1, 2), (3, 4)", "VALUES (1, 2), (4, 3)", False),
        ("SELECT 7", "SELECT value FROM json_each('[7]')", True),
        ("SELECT 1 WHERE 0", "SELECT 1, 2 WHERE 0", True),
        ("SELECT 1 WHERE 0", "", False),
        ("SELECT 1 WHERE 0", "-- nothing", False),
        ("SELECT 1 WHERE 0", "SELECT absent FROM boat", False),
        ("SELECT 1", "SELECT 1\0", False),
    ],
)
def test_known_verdicts(problem, gold, answer, correct):
    assert replace(problem, gold=gold).check(answer).correct == correct


@pytest.mark.parametrize(
    ("gold", "doubt"),
    [
        ("SELECT title FROM boat WHERE price < 0", "empty_gold"),
        ("SELECT title FROM boat ORDER BY length DESC LIMIT 1", "tied_gold"),
        ("SELECT title FROM boat ORDER BY length LIMIT 2", "tied_gold"),
        ("SELECT 1, (SELECT title FROM boat ORDER BY colour DESC LIMIT 1)", "tied_gold"),
        (f"{POWER} SELECT count(*) FROM car WHERE power > 150", "numbers_as_text"),
        (f"{POWER} SELECT max(power) FROM car", "numbers_as_text"),
        (f"{POWER} SELECT power FROM car ORDER BY power", "numbers_as_text"),
        (f"{POWER} SELECT max(power) FROM car WHERE length(power) = 3", None),
        ("SELECT title FROM boat WHERE length > 2 ORDER BY 1", None),
        ("SELECT title FROM boat ORDER BY length LIMIT 1", None),
        ("SELECT title FROM boat ORDER BY length DESC, price LIMIT 1", None),
        ("SELECT colour FROM boat GROUP BY colour ORDER BY count(*) LIMIT 1", None),
    ],
)
def test_faulty_golds_are_doubtful(problem, gold, doubt):
    assert replace(problem, gold=gold).check(gold).doubt == doubt


def test_f1_gives_part_of_the_credit_for_part_of_the_cells(problem):
    titles = replace(problem, gold="SELECT title FROM boat")
    assert titles.check("SELECT 'Gull'").f1 == 0.5
    assert titles.check("SELECT title, price FROM boat").f1 == pytest.approx(2 / 3)
    assert titles.check("SELECT absent").f1 == 0


@pytest.mark.parametrize(
    ("query", "error"),
    [
        ("DELETE FROM boat", "not authorized"),
        ("WITH x AS (SELECT 1) UPDATE boat SET price = 0 RETURNING 1", "not authorized"),
        ("UPDATE sqlite_master SET sql = ''", "may not be modified"),
        ("DROP TABLE boat", "not authorized"),
        ("CREATE TEMP TABLE copy AS SELECT 1", "not authorized"),
        ("PRAGMA journal_mode = WAL", "not authorized"),
        ("ATTACH '{folder}/new.db' AS new", "not authorized"),
        ("VACUUM INTO '{folder}/copy.db'", "authoriz"),
        ("SELECT load_extension('{folder}/none')", "not authorized"),
        ("{gold}; DELETE FROM boat", "one statement"),
        ("{gold}; {gold}", "one statement"),
        ("SELECT zeroblob(900000000)", "too big"),
        ("SELECT length(randomblob(900000000))", "too big"),
        (ENDLESS + "SELECT x, zeroblob(1000) FROM n", "too large"),
        (ENDLESS + "SELECT x || zeroblob(1000000) FROM n ORDER BY 1", "too much memory"),
    ],
)
def test_forbidden_queries_are_wrong_and_leave_no_trace(problem, query, error):
    folder = problem.database.parent
    before = problem.database.read_bytes()
    outcome = problem.check(query.format(folder=folder, gold=problem.gold))
    assert not outcome.correct
    assert error in outcome.result
    assert list(folder.iterdir()) == [problem.database]
    assert problem.database.read_bytes() == before
    assert problem.check(problem.gold).correct


@pytest.mark.parametrize(
    "query",
    [
        ENDLESS + "SELECT count(*) FROM n",
        # All of the time goes into one function call, where no progress handler runs.
        "SELECT instr(hex(zeroblob(8000000)), hex(zeroblob(4000000)) || '1')",
    ],
)
def test_a_slow_query_is_stopped_while_others_run(problem, query, monkeypatch):
    monkeypatch.setattr(sql, "TIME_LIMIT_SECONDS", 2.0)
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(run_query, problem.database, query)
        time.sleep(0.05)
        assert run_query(problem.database, "SELECT 1").rows == [(1,)]
        assert not slow.done()
        with pytest.raises(QueryError, match="more than 2 s"):
            slow.result()


def test_an_idle_process_that_died_is_replaced(problem):
    run_query(problem.database, "SELECT 1")
    workers = [
        child
        for child in psutil.Process().children()
        if any(part.endswith("sql_worker.py") for part in child.cmdline())
    ]
    assert workers
    for worker in workers:
        worker.kill()
    psutil.wait_procs(workers)
    assert run_query(problem.database, "SELECT 2").rows == [(2,)]


def test_a_database_that_has_gone_is_an_error_and_not_a_wrong_answer(problem, tmp_path):
    with pytest.raises(QueryError, match="unable to open"):
        replace(problem, database=tmp_path / "gone.sqlite").check(problem.gold)


def results(width, height):
    row = st.tuples(*[st.sampled_from([0, 1, "1", None])] * width)
    return st.lists(row, min_size=height, max_size=height)


shapes = st.tuples(st.integers(1, 4), st.integers(1, 4))


@given(shapes, st.booleans(), st.data())
def test_the_match_agrees_with_trying_every_order_of_columns(shape, ordered, data):
    gold = data.draw(results(*shape))
    # Shuffled within rows, so that the near misses are many.
    rows = data.draw(st.permutations([tuple(data.draw(st.permutations(row))) for row in gold]))
    compared = list if ordered else Counter
    expected = any(
        compared(tuple(row[n] for n in order) for row in rows) == compared(gold)
        for order in permutations(range(shape[0]))
    )
    assert same_rows(gold, rows, ordered) == expected
    assert cell_f1(gold, rows) == 1


@given(st.permutations(["title", "length", "price", "colour"]), st.integers(0, 9000))
def test_a_query_is_right_if_and_only_if_it_selects_the_same_boats(problem, columns, floor):
    gold = "SELECT title, length, price, colour FROM boat WHERE price > 1000"
    answer = f"SELECT {', '.join(columns)} FROM boat WHERE price > {floor} ORDER BY 1"
    assert replace(problem, gold=gold).check(answer).correct == (900 <= floor < 5000)


WORDS = ["SELECT", "DELETE", "FROM", "boat", "*", ";", "'", "(", ")", "DROP TABLE", "BEGIN", "--"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=6))
def test_no_text_crashes_or_changes_the_database(problem, words):
    before = problem.database.read_bytes()
    assert not problem.check(" ".join(words)).correct
    assert problem.database.read_bytes() == before
