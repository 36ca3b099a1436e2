"""FinQA's interpreter, and the doubts about its verdicts."""

import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.tas.finqa import FinQAProblem
from rolecall.core.tas.program import ProgramError, Step, evaluate, parse, respelt, written

TABLE = (
    ("", "2019", "2018"),
    ("sales", "$ 1,200", "-200 ( 200 )"),
    ("margin", "5% ( 5 % )", "15%"),
    ("notes", "n/a", "3"),
    ("twice", "1", "1"),
    ("twice", "2", "2"),
    ("bare",),
)


def check(answer, gold_value):
    return FinQAProblem("id", "question", "gold", (), (), TABLE, gold_value).check(answer)


@pytest.mark.parametrize(
    ("program", "value"),
    [
        ("subtract(9, 4), divide(#0, 4)", 1.25),
        ("add(1, 2), add(3, 4), multiply(#0, #1)", 21),
        ("multiply(5%, const_1000)", 50),
        ("multiply(const_m1, -3)", 3),
        ("add(1,200, 1)", 1201),
        ("exp(2, 10)", 1024),
        ("greater(2, 1)", "yes"),
        ("greater(1, 1)", "no"),
        ("divide(1, 3)", 0.33333),
        ("divide(1, 3), multiply(#0, 300000)", 100000),  # Only the last result is rounded.
        ("table_sum(sales, none)", 1000),
        ("table_average(margin, none)", 0.1),
        ("table_max(sales, none), table_min(sales, none), subtract(#0, #1)", 1400),
        ("table_sum(twice, none)", 4),
        (" add( 1,  2 )\n", 3),
        ("add(1, 2), divide(#0", 3),
    ],
)
def test_known_values(program, value):
    outcome = check(program, value)
    assert (outcome.correct, outcome.f1, outcome.doubt) == (True, 1, None)


@pytest.mark.parametrize(
    "program",
    [
        "",
        "3",
        "add(3)",
        "add(1, 1, 1)",
        "add(1, 2), divide(1, 0)",
        "divide(1, 0), add(1, 2)",
        "add(1, 2), add(#1, 0)",
        "add(1, 2), add(#-1, 0)",
        "add(1, 2), nonsense",
        "add(1, 2))",
        "add(one, two)",
        "greater(2, 1), add(#0, 2)",
        "exp(10, 1000)",
        "exp(-1, 0.5)",
        "table_sum(notes, none)",
        "table_sum(absent, none)",
        "table_max(bare, none)",
        "__import__('os').getcwd()",
        "add(1, 2), " * 1000 + "add(1, 2)",
    ],
    ids=lambda program: program[:40],
)
def test_what_cannot_run_is_wrong(program):
    outcome = check(program, 3)
    assert (outcome.correct, outcome.ran, outcome.doubt) == (False, False, None)
    assert outcome.result.startswith("error: ")


@pytest.mark.parametrize(
    ("program", "doubt"),
    [
        ("divide(1,4)", "spelling"),
        ("divide($1, $4)", "spelling"),
        ("Divide(1,000, 4,000)", "spelling"),
        ("subtract(5, 4)\ndivide(#0, 4)", "spelling"),
        ("add(0, 4), divide(subtract(5, 4), #0)", "spelling"),
        ("divide(1, 4), multiply(#0, const_100)", "factor_of_100"),
        ("divide(1, 400)", "factor_of_100"),
        ("divide(100,4)", "factor_of_100"),
        ("divide(10, 4)", None),
        ("divide(1,5)", None),
        ("it is not divide(1,4)", None),
    ],
)
def test_near_misses_stay_wrong_but_are_doubtful(program, doubt):
    outcome = check(program, 0.25)
    assert (outcome.correct, outcome.doubt) == (False, doubt)


OPERATIONS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
chains = st.lists(
    st.tuples(st.sampled_from(sorted(OPERATIONS)), st.integers(-99, 99)), min_size=1, max_size=6
)


def chained(chain):
    return [Step(op, f"#{n - 1}" if n else "7", str(by)) for n, (op, by) in enumerate(chain)]


@given(chains)
def test_a_chain_of_steps_is_plain_arithmetic(chain):
    expected = 7
    for operation, operand in chain:
        expected = OPERATIONS[operation](expected, operand)
    program = written(chained(chain))
    assert evaluate(program, ()) == expected
    assert parse(program) == chained(chain)


@given(chains)
def test_respelling_restores_a_program_without_its_spaces(chain):
    program = written(chained(chain))
    assert respelt(program.replace(" ", "").upper()) == program


@given(chains, st.data())
def test_a_failed_step_anywhere_fails_the_program(chain, data):
    steps = chained(chain)
    steps[data.draw(st.integers(0, len(steps) - 1))] = Step("divide", "1", "0")
    with pytest.raises(ProgramError, match="divides by zero"):
        evaluate(written(steps), ())


PIECES = ["add(", "exp(", "greater(", "table_max(", "(", ")", ", ", ",", "#0", "#", "-1", "1e308"]


@given(st.lists(st.sampled_from([*PIECES, "nan", "%", "const_", "sales"]) | st.text(max_size=2)))
def test_no_text_crashes_or_hits_an_arbitrary_gold(pieces):
    assert not check("".join(pieces), 123.456).correct
