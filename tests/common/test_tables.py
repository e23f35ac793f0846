import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifeclef.common.columns import RECORDS
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import read_table

ROWS = [
    ["path", "species", "author", "latitude"],
    ["007.wav", "NA", "Müller, Zoë", "43.5"],
    ["b #2.wav", "Pica pica", "", "-1.25"],
]


def read(source):
    return read_table(source, RECORDS, [("path",), ("species",)])


def as_text(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


SAVED = {
    "clean": as_text(),
    "semicolons and decimal commas": as_text(delimiter=";").replace(".5", ",5"),
    "tabs": as_text(delimiter="\t"),
    "pipes": as_text(delimiter="|"),
    "all quoted": as_text(quoting=csv.QUOTE_ALL),
    "windows": as_text(lineterminator="\r\n").encode("cp1252"),
    "old mac line ends": as_text(lineterminator="\r"),
    "byte-order mark": as_text().encode("utf-8-sig"),
    "excel unicode": as_text(delimiter="\t").encode("utf-16"),
    "title": "Species survey, 2020\n\n" + as_text(),
    "separator hint": "sep=;\n" + as_text(delimiter=";"),
    "empty rows": as_text([ROWS[0], [], ROWS[1], ["", "", "", ""], ROWS[2], []]),
    "padding": as_text().replace("NA,", " NA , ").replace("path", " PATH "),
    "trailing separators": as_text([[*row, ""] for row in ROWS]),
    "other names": as_text([["File Name", "scientificName", "recordedBy", "Lat"], *ROWS[1:]]),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, saved):
    table = read(write("table.csv", SAVED[saved]))
    assert table.rows[ROWS[0][:3]].to_numpy().tolist() == [row[:3] for row in ROWS[1:]]
    assert table.numbers("latitude").tolist() == [43.5, -1.25]


def test_a_workbook_reads_like_a_csv_file(tmp_path):
    rows = [["A title", "", "", ""], [""] * 4, ROWS[0], [*ROWS[1][:3], 43.5], [*ROWS[2][:3], -1.25]]
    pd.DataFrame(rows).to_excel(tmp_path / "table.xlsx", header=False, index=False)
    table = read(tmp_path / "table.xlsx")
    assert table.rows.to_numpy().tolist() == ROWS[1:]
    assert table.rows.index.tolist() == [4, 5]


def test_a_data_frame_keeps_whole_numbers_whole():
    frame = pd.DataFrame({"path": "a", "species": [7.0, None], "view": [1, 2]}, index=[9, 9])
    assert read(frame).rows.to_numpy().tolist() == [["a", "7", "1"], ["a", "", "2"]]


def test_short_rows_are_padded(write):
    table = read(write("t.csv", "path,species,author\na,x\nb,y,Ann\n"))
    assert table.rows["author"].tolist() == ["", "Ann"]


def test_the_more_trusted_name_of_a_column_wins(write):
    table = read(write("t.csv", "label,scientific_name,filename\nMagpie,Pica pica,a\n"))
    assert table.rows["species"].tolist() == ["Pica pica"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no column 'path': it is empty"),
        ("path,bird\na,b\n", "no column 'species': its columns are path, bird"),
        ("path,species\na,x\nb,Pica pica, 1758\n", "row 3: there are more cells"),
        ('path,species\na,"x\nb,y\nc,z\n', "row 2: a quotation mark is not closed"),
        ("path,species,Species\na,x,y\n", "two columns 'species'"),
        (b"RIFF\0\0\0\0WAVE", "not a text file"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(write, content, message):
    with pytest.raises(LifeclefError, match=message):
        read(write("t.csv", content))


def test_an_error_counts_the_title_and_the_empty_rows(write):
    table = read(write("t.csv", "Title\npath,species,lat\n\na,x,1\n\nb,y,north\n"))
    with pytest.raises(LifeclefError, match="row 6: latitude is north, which is not a number"):
        table.numbers("latitude")


@given(st.lists(st.text("ab=+-@'\",;é 1\n", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_written_text_is_never_a_formula_and_reads_back_unchanged(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    write_csv(pd.DataFrame({"path": names, "species": "x"}), path)
    with path.open(encoding="utf-8", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert not any(cell[0] in "=+-@" and set(cell[1:]) - set("1,") for cell in cells)
    assert read(path).rows["path"].tolist() == names
