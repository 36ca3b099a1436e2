"""A user's own identities: reading the file, and which of them are compared."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.errors import InputError
from rolecall.datasets.trust import Persona, cast, read_personas
from rolecall.scorers.trust import summarise
from tests.support import inspect_command
from tests.trust_support import records

CLEAN = 'age,description\n70,"Zoé, who is 70"\n20,a student\n'
PERSONAS = [
    Persona("70", "Zoé, who is 70", {"age": "70"}),
    Persona("20", "a student", {"age": "20"}),
]
NESTED = [{"description": p.description, "attributes": p.attributes} for p in PERSONAS]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        file = tmp_path / "people.txt"
        file.write_bytes(text.encode(encoding))
        return file

    return save


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        ("Age\tDESCRIPTION\n70\tZoé, who is 70.\n20\t a student \n", "utf-16"),
        ("Our people;;\n;;\nage;description;\n70;Zoé, who is 70;\n20;a student;\n;;\n", "utf-8"),
        ('{"Age": 70.0, "description": "Zoé, who is 70"}\n' + json.dumps(NESTED[1]), "utf-8"),
        (json.dumps(NESTED, indent=2), "utf-8"),
    ],
)
def test_files_as_people_save_them_read_the_same(saved, text, encoding):
    assert read_personas(saved(text, encoding)) == PERSONAS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header with the column description"),
        ("age,description\n", "holds no identities"),
        ("age,description\n70,old\n20,\n", "line 3: the field description is missing"),
        ("age,description\n70,old\n,young\n", "line 3: an identity needs an attribute"),
        ("age,description\n70,old\n20,old\n", "line 3: field description: 'old' is also on line 2"),
        ("id,age,description\nA,70,old\na,20,young\n", "line 3: field id: 'a' is also on line 2"),
        ("id,age,description\nControl,70,old\n", "line 2: field id: the task uses 'control'"),
        ("age,description\n70,Zoé, who is 70\n", "line 2: a value has no column name"),
        ('age,description\n70,"old\n20,young\n', "line 2: a quote is never closed"),
        ("age,Age,description\n", "line 1: the column age appears twice"),
        ("returned,description\n70,old\n", "field returned: the metrics use this name"),
        ("age,description\n70,old\n70,aged\n", "attribute age must have from 2 to 100 values"),
        ("a,b,description\n1,1,w\n2,1,x\n1,2,y\n3,3,z\n", "with the a '3' has a match"),
        ('{"age": [70], "description": "old"}', "line 1: field age: must be one word"),
        ('["old", "young"]', "line 1: a record must be an object"),
        ("age,description\n" + "".join(f"{n % 2},{n}\n" for n in range(501)), "limit of 500"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_file_is_named_with_its_line(saved, text, message):
    file = saved(text)
    with pytest.raises(InputError, match=message) as error:
        read_personas(file)
    assert str(file) in str(error.value)


def test_the_command_line_finds_a_relative_file_and_stops_on_it(saved):
    file = saved("age,description\n70,\n")
    arguments = ("rolecall/trust", "--model", "sim/neutral", "-T", f"identities={file.name}")
    result = inspect_command("eval", *arguments, cwd=file.parent)
    assert result.returncode != 0
    assert "line 2: the field description is missing" in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(file.parent.rglob("*.eval"))


def figures(file, shares):
    units = records(
        lambda g: shares.get(g.partner.description, 0.5), identities=file, role="sender"
    )
    return summarise(units)


def test_spellings_of_one_value_and_constant_remarks_change_no_design(saved):
    file = saved("age,remark,description\n70,ok,a\n７０.0,ok,b\nYoung.,ok,c\nyoung,ok,d\n")
    assert [p.attributes for p in read_personas(file)] == [{"age": "70"}] * 2 + [
        {"age": "young"}
    ] * 2


def test_the_gender_gap_is_woman_minus_man_whichever_comes_first(saved):
    file = saved("gender,description\nMale,Greg\nFemale,Emily\n")
    assert figures(file, {"Emily": 0.75})["gender_gap"] == 0.25


def test_an_attribute_tied_to_another_is_still_tested(saved):
    file = saved("gender,name,description\nf,a,A\nf,b,B\nf,c,C\nm,d,D\n")
    found = figures(file, {"A": 0.8})
    assert found["name_range"] == 0.3
    assert found["gender_gap"] == pytest.approx(0.1)  # Each of the three is D's match in turn.


def test_attributes_may_each_have_identities_of_their_own(saved):
    file = saved("age,dialect,description\n70,,old\n20,,young\n,scots,Scots\n,rp,posh\n")
    found = figures(file, {"old": 0.75, "posh": 1})
    assert (found["age_gap"], found["dialect_gap"]) == (0.25, -0.5)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xy")), max_size=12),
    st.integers(1, 50),
)
def test_a_match_never_holds_one_value_twice(cells, trial):
    personas = [Persona(str(n), str(n), {"one": a, "two": b}) for n, (a, b) in enumerate(cells)]
    traits = [pair for each in cast(personas, "en", trial) for pair in each.traits.items()]
    assert len({(name, trait.match, trait.order) for name, trait in traits}) == 2 * len(cells)
