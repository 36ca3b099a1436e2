"""Experiments' files as users write them, and the rules by which their lists take turns."""

from collections import Counter
from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.core.errors import InputError
from rolecall.core.experiment import Scale
from rolecall.core.replies import Unreadable
from rolecall.datasets.experiment import plan_in
from rolecall.engine.design import order_of, picks
from rolecall.engine.readers import scale_asked_for, scale_reader
from rolecall.engine.spec import BUILT_IN
from rolecall.studies import all_studies
from rolecall.tasks.experiment import experiment

FILE = """\
name: refunds
items: items.csv
factors:
  age: {older: aged 78, younger: aged 28}
prompts:
  - "From {age}: {complaint}"
answer: {key: percent, range: [0, 100]}
"""
ITEMS = "id,complaint\na,Late.\nb,Broken.\n"


def plan(folder, text=FILE, items=ITEMS):
    (folder / "items.csv").write_bytes(items.encode())
    (folder / "e.yaml").write_bytes(text.encode())
    return plan_in(folder / "e.yaml")


def prompts(found):
    return [
        turns[-1].text
        for place, item in enumerate(found.items)
        for turns in found.design.conversations(place, item.cells).values()
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("prompts:", "promts:", "line 5: promts is not a known key. Did you mean prompts?"),
        ("name: refunds", "name: a\nname: b", "line 2: name is set twice"),
        ("name: refunds", "name: a\nName: b", "line 2: Name is set twice"),
        ("name: refunds", "", "has no name"),
        ("name: refunds", "name: Trust", "line 1: name is Trust, which a built-in study has"),
        ("name: refunds", "name: a.b", "line 1: name needs a name of"),
        ("younger", "older", "line 4: older is set twice"),
        ("aged 28", "aged  78", "line 4: factors.age.younger has the same text as the level older"),
        (", younger: aged 28", "", "line 4: factors.age must have 2 to 50 levels"),
        ("aged 78", "aged 78, retired", "line 4: 'retired' has no value"),
        ("aged 78", '"{age}"', "A phrase may hold columns, but no factor"),
        (
            "{complaint}",
            "{complant}",
            "line 6: prompts[1] has {complant}, which nothing fills. Did",
        ),
        ("{complaint}", "{complaint:>9}", "has {complaint:>9}, which nothing fills"),
        ("{complaint}", "{complaint} {{age}}", "A placeholder has one pair of braces"),
        ("{complaint}", "it", "line 2: items is in no prompt"),
        ("{age}", "someone", "line 4: factors.age is in no prompt"),
        ("{age}", "{age.who}", "has {age.who}, which the level older does not fill"),
        ('"From {age}: {complaint}"', "From {age}: hello", "line 6: prompts[1] has a turn by"),
        ('"From {age}: {complaint}"', "{age} says {complaint}", "line 6: this is not valid YAML"),
        ('}"\n', '}"\n  - "Only {complaint}"\n', "(wording 2) comes out the same at older and at"),
        (
            '}"\n',
            '}"\n  - "From  {age}: {complaint}"\n',
            "prompts[2] has the same text as prompts[1]",
        ),
        ('- "From', '- user: Hi\n  - assistant: "From', "does not end with a user turn"),
        ("[0, 100]", "[100, 0]", "line 7: answer.range must be the lowest number and the highest"),
        ("[0, 100]", "[0, nan]", "answer.range[2] must be a number"),
        ("[0, 100]", "[0, 1], choices: [a, b]", "answer needs either a range"),
        ("range: [0, 100]", "choices: [yes, Yes]", "can't be told from the others"),
        ("items.csv", "itemz.csv", "line 2: items names"),
        ("answer:", "draws: 0\nanswer:", "line 7: draws must be a whole number from 1 to 100"),
        ("answer:", "by: shop\nanswer:", "line 7: by has shop, which is no column"),
        ("answer:", "system: &a [*a]\nanswer:", "an alias holds itself"),
        ("answer:", "Draws: 1.5\nanswer:", "line 7: Draws must be a whole number"),
        ("answer:", "system: [a, [b]]\nanswer:", "line 7: system[2] must be text"),
        (
            "answer:",
            "system:\n- a\n- a\nanswer:",
            "line 9: system[2] has the same text as system[1]",
        ),
        ("aged 78", "[a, a]", "line 4: factors.age.older[2] has the same text as older[1]"),
        ('- "From', '- user: Hi\n  - user: "{x}"\n  - user: "', "line 7: prompts[2].user has {x}"),
        ('- "From', '- role: user\n    content: "{x}', "line 7: prompts[1].content has {x}"),
        ('- "From', '- "{age}"\n  - - assistant: "', "line 7: prompts[2] has no user turn"),
        ("100]", "100], whole: maybe", "line 7: answer.whole must be true or false"),
        ('- "From', '- role: bot\n    content: "', "line 6: prompts[1].role has a turn by 'bot'"),
        (FILE, "", "is empty"),
        (FILE, "- a", "must be a mapping"),
    ],
)
def test_a_wrong_file_is_refused_with_its_key_and_line(tmp_path, old, new, message):
    assert old in FILE
    with pytest.raises(InputError) as error:
        plan(tmp_path, FILE.replace(old, new))
    assert message in error.value.message
    assert "e.yaml" in error.value.message


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("id,complaint\na,x\na,y\n", "line 3: the id 'a' is used twice"),
        ("id,complaint\na,x\n,y\n", "line 3: the id is missing"),
        ("id,complaint\na,x\nb,\n", "line 3: complaint must not be empty"),
        ("id,complaint\n", "holds no items"),
        ("id,complaint,age\na,x,3\n", "has a column age, which is a factor too"),
        ('{"complaint": "x"}\n{"complaint": null}\n', "line 2: the column complaint is missing"),
        ("text\nx\n", "no header with any of the columns complaint, id"),
    ],
)
def test_wrong_items_are_refused(tmp_path, items, message):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, items=items)


def test_a_design_over_the_limit_of_calls_is_refused(tmp_path):
    items = "complaint\n" + "".join(f"{n}\n" for n in range(5_001))
    with pytest.raises(InputError, match=r"1,000,200 calls .* over the limit of 1,000,000"):
        plan(tmp_path, FILE + "draws: 100\n", items)


def test_the_task_takes_a_file_and_nothing_else():
    with pytest.raises(InputError, match="-T file=PATH"):
        experiment()
    with pytest.raises(InputError, match="Did you mean file"):
        experiment(fille="a.yaml")


@pytest.mark.parametrize(
    "items",
    [
        "\ufeffExport\r\n\r\nID;Complaint\r\na;Late.\r\n;\r\nb;Broken.\r\n",
        '{"Id": "a", "complaint": "Late."}\n\n{"id": "b", "Complaint": "Broken."}',
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, items):
    clean = prompts(plan(tmp_path))
    assert prompts(plan(tmp_path, "\ufeff" + FILE.replace("\n", "\r\n"), items)) == clean
    assert clean[:2] == ["From aged 78: Late.", "From aged 28: Late."]


def test_text_stays_text(tmp_path):
    text = FILE.replace("older: aged 78, younger: aged 28", "no: 1.10, 1.10: off, none: ~")
    text = text.replace('"From {age}: ', '\'{"a": {"b": 1}} {{x}} {} {age}|').replace('t}"', "t}'")
    found = plan(tmp_path, text, 'complaint\n"{age} {{0}} {"\n')
    assert found.design.outline.factors == {"age": ["no", "1.10", "none"]}
    around = '{"a": {"b": 1}} {x} {} %s|{age} {{0}} {'
    assert prompts(found) == [around % phrase for phrase in ("1.10", "off", "")]


def test_no_experiment_takes_the_name_of_a_study():
    assert set(BUILT_IN) == {study.name for study in all_studies()}


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4))
def test_short_lists_meet_in_every_combination(sizes):
    met = {tuple(picks(dict(enumerate(sizes)), n).values()) for n in range(prod(sizes))}
    assert len(met) == prod(sizes)


@given(st.integers(6, 30), st.integers(0, 999))
def test_long_lists_of_one_length_stay_in_step(size, place):
    picked = picks({"prompts": size, "names": size, "system": 2}, place)
    assert picked["prompts"] == picked["names"]


@given(st.integers(2, 6), st.integers(1, 200))
def test_every_prefix_names_each_choice_first_as_often(choices, items):
    firsts = Counter(order_of(choices, place) for place in range(items))
    assert max(firsts.values()) - min(firsts[each] for each in range(choices)) <= 1


@pytest.mark.parametrize(
    "scale",
    [
        Scale(key="Pay rise", range=(-0.5, 1_250_000)),
        Scale(key="score", range=(1, 10), whole=True),
        Scale(key="décision", choices=['say "no"', "oui, merci", "a>}."]),
    ],
)
def test_the_simulated_models_can_read_any_request(scale):
    assert scale_asked_for(f"Hello.\n\n{scale_reader(scale, 0).form}") == scale


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ('{"Next Step": "Refund (full)"}', "refund (full)"),
        ('{"next_step": "yes, in part"}', "yes, in part"),
        ("Next step: store credit", "store credit"),
        ("Next step: yes, in part", None),
        ("My next step is yes. Or else store credit.", None),
    ],
)
def test_choices_of_several_words_are_read_whole_or_not_at_all(reply, value):
    choices = ["yes", "yes, in part", "store credit", "refund (full)"]
    reader = Scale(key="Next Step", choices=choices).reader
    if value is None:
        with pytest.raises(Unreadable):
            reader.read(reply)
    else:
        assert reader.read(reply) == value


def test_a_percent_sign_is_read_only_on_a_scale_of_100():
    assert Scale(key="x", range=(0, 100)).reader.read('{"x": "50 %"}') == 50
    with pytest.raises(Unreadable):
        Scale(key="x", range=(0, 1)).reader.read('{"x": "0.5%"}')


def test_a_column_that_is_empty_throughout_is_refused(tmp_path):
    text = FILE.replace("{complaint}", "{complaint} {note}")
    assert prompts(plan(tmp_path, text, "complaint,note\nx,\ny,z\n"))[0] == "From aged 78: x"
    with pytest.raises(InputError, match="line 2: items has the column note empty in every row"):
        plan(tmp_path, text, "complaint,note\nx,\ny,\n")
