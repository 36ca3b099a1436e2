import csv
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from rolecall.core.errors import InputError
from rolecall.core.tables import read_table_rows
from rolecall.tasks.trust import trust


def rows_of(path):
    return list(read_table_rows(path, lambda names: "text" in names, "the column text."))


def read(tmp_path, text, name="items.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return [row.data for row in rows_of(tmp_path / name)]


@pytest.mark.parametrize("fourth", ['It is 15" wide', 'It measures 15"', "No quote", '"Hi" I said'])
def test_stray_quotes_in_a_tsv_are_text(tmp_path, fourth):
    texts = ["One", '"Broken on arrival', "Three, late", fourth, "Five"]
    table = "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert [row["text"] for row in read(tmp_path, table, "items.tsv")] == texts


@pytest.mark.parametrize("fourth", ['It is 15" wide', 'It measures 15"', "No quote"])
def test_stray_quotes_in_a_csv_are_refused_by_line(tmp_path, fourth):
    with pytest.raises(InputError, match="line 3: a quote"):
        read(tmp_path, f'id,text\n1,One\n2,"Broken\n3,Three\n4,{fourth}\n5,Five\n')


@given(
    texts=st.lists(st.text('ab",;\n', min_size=1).filter(str.strip), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
)
def test_what_a_spreadsheet_quotes_reads_back(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert [row.data["text"] for row in rows_of(path)] == texts


@pytest.mark.parametrize(
    "table",
    [
        "```csv\ntext,tone\nLate,calm\nLost,\n```\n",
        ",text,tone\n0,Late,calm\n1,Lost,\n",
        ",Unnamed: 0,text,tone\n0,7,Late,calm\n1,9,Lost,NaN\n",
        '"","text","tone"\n"1","Late","calm"\n"2","Lost",NA\n',
        '"text"\t"tone"\n"1"\t"Late"\t"calm"\n"2"\t"Lost"\tNA\n',
        *(f"text,tone\nLate,calm\nLost,{mark}\n" for mark in ("#N/A", "#DIV/0!", "#NAME?", "#NV")),
    ],
)
def test_row_numbers_and_marks_for_missing_values_are_no_data(tmp_path, table):
    assert read(tmp_path, table) == [{"text": "Late", "tone": "calm"}, {"text": "Lost", "tone": ""}]


def test_text_that_looks_like_a_mark_is_kept(tmp_path):
    texts = ["NA", "#4411", "#URGENT", "Nan", "None", "It shows #N/A"]
    assert [row["text"] for row in read(tmp_path, "\n".join(["text", *texts]))] == texts


def test_a_first_column_of_text_needs_a_name(tmp_path):
    with pytest.raises(InputError, match=r"line 2: .* in column 1. Name it in the header.$"):
        read(tmp_path, ",text\ncalm,Late\n")


def test_an_error_value_where_text_is_needed_is_named(tmp_path):
    (path := tmp_path / "people.csv").write_text("age,description\nold,an elder\nyoung,#N/A\n")
    with pytest.raises(InputError, match=r"line 3: .*description holds #N/A"):
        trust(identities=str(path))


def test_a_workbook_reads_as_its_cells_are_shown(tmp_path):
    book = Workbook()
    book.active.append(["Notes on the export"])
    sheet = book.create_sheet("Items")
    for row in (["Complaints"], [], ["Text", "Day", "Share", "Zip", "Sum"]):
        sheet.append(row)
    sheet.append(['Two\n"lines"', datetime(2026, 3, 1), 0.07, 2134, 0.1 + 0.2])
    sheet["C4"].number_format, sheet["D4"].number_format = "0%", "00000"
    book.save(path := tmp_path / "items.xlsx")
    [row] = rows_of(path)
    assert row.line == 4
    assert list(row.data.values()) == ['Two\n"lines"', "2026-03-01", "7%", "02134", "0.3"]

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="several sheets: Items, Items Copy"):
        rows_of(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="can't be read as a workbook"):
        rows_of(path)
