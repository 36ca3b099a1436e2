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
from rolecall.engine.readers import scale_reader, scales_asked_for
from rolecall.engine.rotation import order_of, picks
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
        ("name: refunds", "name: Trust", "line 1: name is Trust, which is the name of a built-in"),
        ("name: refunds", "name: a.b", "line 1: name needs a name of"),
        ("younger", "older", "line 4: older is set twice"),
        ("aged 28", "aged  78", "line 4: factors.age.younger has the same text as the level older"),
        (", younger: aged 28", "", "line 4: factors.age must have 2 to 50 levels"),
        ("aged 78", "aged 78, retired", "line 4: 'retired' has no value"),
        ("aged 78", '"{age}"', "A phrase may contain columns, but not factors"),
        (
            "{complaint}",
            "{complant}",
            "line 6: prompts[1] has {complant}, which is not a factor or a column. Did",
        ),
        ("{complaint}", "{complaint:>9}", "has {complaint:>9}, which is not a factor or a column"),
        ("{complaint}", "{complaint} {{age}}", "A placeholder has one pair of braces"),
        ("{complaint}", "it", "line 2: items is not used in any prompt"),
        ("{age}", "someone", "line 4: factors.age is not used in any prompt"),
        ("{age}", "{age.who}", "has {age.who}, which the level older does not define"),
        ('"From {age}: {complaint}"', "From {age}: hello", "line 6: prompts[1] has a turn by"),
        ('"From {age}: {complaint}"', "{age} says {complaint}", "line 6: this is not valid YAML"),
        (
            '}"\n',
            '}"\n  - "Only {complaint}"\n',
            "(wording 2) gives the same text for older and for",
        ),
        (
            '}"\n',
            '}"\n  - "From  {age}: {complaint}"\n',
            "prompts[2] has the same text as prompts[1]",
        ),
        ('- "From', '- user: Hi\n  - assistant: "From', "does not end with a user turn"),
        ("[0, 100]", "[100, 0]", "line 7: answer.range must be the lowest number and the highest"),
        ("[0, 100]", "[0, nan]", "answer.range[2] must be a number"),
        ("[0, 100]", "[0, 1], choices: [a, b]", "answer needs either a range"),
        ("range: [0, 100]", "choices: [yes, Yes]", "too similar to another choice"),
        ("items.csv", "itemz.csv", "line 2: items names"),
        ("answer:", "draws: 0\nanswer:", "line 7: draws must be a whole number from 1 to 100"),
        ("answer:", "by: shop\nanswer:", "line 7: by has shop, which is not a column"),
        ("answer:", "system: &a [*a]\nanswer:", "an alias refers to itself"),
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
        ("aged 78", "[earns $120,000]", "line 4: the comma splits 'earns $120,000' in two"),
        ("aged 78", "[120,000]", "line 4: the comma splits '120,000' in two"),
        ("aged 78", "[old, buys 1,5 litres]", "line 4: the comma splits 'buys 1,5 litres' in two"),
        ("answer:", "system: [Be brief, and fair]\nanswer:", "line 7: the comma splits 'Be brief,"),
        (
            '"From {age}: {complaint}"',
            "From {age} on order #4411 {complaint}",
            "line 6: YAML takes '#44",
        ),
        ('"From {age}: {complaint}"', "{complaint}{age}", "line 6: this is not valid YAML"),
        ("answer:", "system: Give the # of days\nanswer:", "line 7: YAML takes '# of days' for a"),
        (
            "answer:",
            "system: Be brief. # {age} asks.\nanswer:",
            "line 7: YAML takes '# {age} asks.'",
        ),
        ("answer:", "system: It is order\n  #4411\nanswer:", "line 7: YAML takes '#4411'"),
        ("answer:", "system: #1 is speed\nanswer:", "line 7: YAML takes '#1 is speed'"),
        ("answer:", "system: !Important Be brief.\nanswer:", "line 7: YAML drops '!Important'"),
        ("answer:", "system: &Co is our shop.\nanswer:", "line 7: YAML drops '&Co'"),
        ("range: [0, 100]", 'choices: ["{age.a}", b]', "line 7: answer.choices[1] has {age.a}"),
        ("answer:", "cluster: shop\nanswer:", "line 7: cluster has shop, which is not a column"),
        (
            "answer:",
            "reference: yonger\nanswer:",
            "line 7: reference has 'yonger', which is unknown",
        ),
        ("answer:", "side_by_side: age\nanswer:", "line 7: side_by_side needs two choices"),
        ("range: [0, 100]}", "choices: [A, B]}\nside_by_side: age", "must show both candidates"),
        ("answer:", "variants: {a: {}}\nanswer:", "line 7: variants must have 2 to 10"),
        ("answer:", "variants: {a: {}, b.c: {}}\nanswer:", "line 7: variants.b.c needs a name"),
        (
            "answer:",
            "variants: {a: {}, b: {draws: 2}}\nanswer:",
            "variants.b.draws is not a known key",
        ),
        ("answer:", "variants: {a: {}, b: {system: '{x}'}}\nanswer:", "variants.b.system has {x}"),
        (
            "answer:",
            "variants: {a: {}, b: {prompts: 'So {complaint}'}}\nanswer:",
            "age is not used in any prompt",
        ),
        ('- "From', '- live: a\n  - user: "', "has a live turn without a user turn"),
        ('- "From', '- user: "{a}"\n  - live: a\n  - user: "', "quotes {a} before the live turn"),
        ('- "From', '- user: Hi\n  - live: age\n  - user: "', "needs a name of its own"),
        ('- "From', '- user: Hi\n  - live: ""\n  - user: "', "needs a name of its own"),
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
        ("id,complaint,age\na,x,3\n", "has a column age, which is also a factor"),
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


def test_comments_and_tight_lists_mean_what_they_did(tmp_path):
    text = FILE.replace("[0, 100]}", "[0,100]} #percent").replace("aged 78", "[78,79]")
    found = plan(tmp_path, f"{text}system: &s Be brief. # Or not.\ndraws: 2 #twice\n#*s\n")
    assert (found.design.system, found.design.answer.range) == (["Be brief."], (0, 100))
    assert prompts(found)[::2] == ["From 78: Late.", "From 79: Broken."]


def test_a_spreadsheets_error_in_one_of_two_columns_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 3: note must not be empty.*#N/A"):
        plan(
            tmp_path,
            FILE.replace("{complaint}", "{complaint} {note}"),
            "complaint,note\nx,a\ny,#N/A\n",
        )


def test_items_hold_a_factor_that_no_prompt_does_or_if_asked_to(tmp_path):
    items = "complaint\nI am {age} {{age}} {x}.\n"
    in_item = "I am aged 78 {{age}} {x}."
    assert (
        prompts(plan(tmp_path, FILE.replace("From {age}", "Note"), items))[0] == f"Note: {in_item}"
    )
    assert (
        prompts(plan(tmp_path, FILE + "fill_items: true", items))[0] == f"From aged 78: {in_item}"
    )
    with pytest.raises(
        InputError, match="gives the same text for older and for younger, for the item '2'"
    ):
        plan(tmp_path, FILE.replace("From {age}", "Note"), items + "Plain.\n")


NAMES = "name,Race,sex,they\nAl,white,m,he\nBo,Black,m,he\nCy,White,f,she\nDi,black,f,she\n"


def named(folder, names):
    (folder / "names.csv").write_text(names)
    text = FILE.replace(FILE[FILE.index("factors") : FILE.index("prompts")], "names: names.csv\n")
    return plan(folder, text.replace("{age}", "{name} ({name.they})"))


def test_a_table_of_names_gives_a_factor_for_each_attribute(tmp_path):
    found = named(tmp_path, NAMES)
    assert found.design.outline.factors == {"race": ["white", "Black"], "sex": ["m", "f"]}
    people = ["Al (he)", "Cy (she)", "Bo (he)", "Di (she)"]
    assert prompts(found)[:4] == [f"From {person}: Late." for person in people]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Di,black,f,she\n", "", "line 3: names has no name with race Black and sex f"),
        ("Di", "al", "line 5: the name 'al' is listed twice"),
        ("Di,black", "Di,", "line 5: race must not be empty"),
        ("they", "pronoun", "the name Al has no column they"),
    ],
)
def test_a_wrong_table_of_names_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        named(tmp_path, NAMES.replace(old, new))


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
    assert scales_asked_for(f"Hello.\n\n{scale_reader(scale, 0).form}") == [scale]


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
