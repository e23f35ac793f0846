import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifeclef.common.columns import RECORDS
from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.tables import read_table
from lifeclef.common.taxa import read_species_list

ROWS = [
    ["path", "species", "author", "latitude"],
    ["007.wav", "NA", "Müller, Zoë", "43.5"],
    ["b #2.wav", "Pica pica", "", "-1.25"],
]


def read(source):
    return read_table(source, RECORDS, [("path",), ("species",)])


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


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("a|1,234.5\nb|1,200\nc|3", [1234.5, 1200, 3]),
        ("a|1.234,5\nb|1.200\nc|0,5", [1234.5, 1200, 0.5]),
        ("a|1 234,5\nb|1\N{NO-BREAK SPACE}234\N{NO-BREAK SPACE}567", [1234.5, 1234567]),
        ("a|43,512\nb|\N{MINUS SIGN}1,250", [43.512, -1.25]),
        ("0,5|1,200\n0,5|3", [1.2, 3]),
        ("a|1.200\nb|3", [1.2, 3]),
        ("23.04.2020|1,250", [1.25]),
        ("a|1,250\nb|3\nc|1,5E-03", [1.25, 3, 0.0015]),
    ],
)
def test_a_table_shows_which_mark_parts_its_thousands(write, text, numbers):
    table = read_table(write("t.csv", "path|x\n" + text), RECORDS, [])
    assert table.numbers("x").tolist() == numbers


@pytest.mark.parametrize(
    "text",
    [
        *("a|1,200\nb|3", "0.5|1,200", "0,5|1.200"),
        *("6,861,234|1,200", "6.861.234|1.200", "a|1,200\nb|999.5"),
    ],
)
def test_a_number_that_may_be_thousands_or_a_fraction_is_refused(write, text):
    table = read_table(write("t.csv", "path|x\n" + text), RECORDS, [])
    with pytest.raises(LifeclefError, match=r"row 2: x is 1.200, which may be thousands"):
        table.numbers("x")


def test_a_grid_reference_is_not_taken_for_a_fraction(write):
    table = read_table(write("t.csv", 'path,x,y\na,"652,345","861,234"'), RECORDS, [])
    with pytest.raises(LifeclefError, match="may be thousands"):
        table.numbers("x")


def test_degrees_are_never_thousands(write):
    table = read_table(write("t.csv", "path;lat\na;48,137\nb;48"), RECORDS, [])
    assert table.numbers("latitude").tolist() == [48.137, 48]


def test_the_commas_of_a_long_cell_are_no_columns(write):
    outline = "1 2," * 25_000
    table = read(write("t.csv", f"path;species;outline\na;x;{outline}\n"))
    assert table.rows["outline"].tolist() == [outline]


@pytest.mark.parametrize(
    "text",
    [
        "Species, 2020\nspecies;count\nPica pica;3\nBubo bubo;1",
        "Pica pica;rare\nBubo bubo;very rare",
        "Pica pica,Magpie\nBubo bubo,Eagle-owl",
        "Pica pica;Bubo bubo",
    ],
)
def test_a_list_gives_its_names_whatever_stands_around_them(write, text):
    assert read_species_list(write("list.csv", text)) == ["Pica pica", "Bubo bubo"]


def test_the_code_sp_in_a_list_is_no_header(write):
    assert read_species_list(write("list.txt", "CRER\nSP\nEATO")) == ["CRER", "SP", "EATO"]


def test_loose_quotation_marks_between_tabs_are_text(write):
    table = read(write("t.txt", 'path\tspecies\na\t"chip call\nb\tx\nc\t5"\nd\t"tsee" song\n'))
    assert table.rows["species"].tolist() == ['"chip call', "x", '5"', '"tsee" song']


def test_a_wrapped_header_and_a_total_are_understood(write):
    table = read(write("t.csv", 'path,"scientific\nname",n\na,x,1\nb,y,2\nTotal,,3\n'))
    assert table.rows["species"].tolist() == ["x", "y"]


def test_the_table_is_on_the_first_visible_sheet_that_has_its_columns(tmp_path, caplog):
    sheets = {"Notes": {"Date": ["May"]}, "Old": {"path": ["a"], "species": ["old"]}}
    sheets |= {year: {"path": ["a"], "species": [year]} for year in ("2020", "2021")}
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=name, index=False)
        book.sheets["Old"].sheet_state = "hidden"
    with caplog.at_level("INFO", "lifeclef"):
        assert read(tmp_path / "t.xlsx").rows["species"].tolist() == ["2020"]
    assert "reading the sheet 2020, and not Notes, 2021" in caplog.text
