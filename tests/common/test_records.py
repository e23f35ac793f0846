from pathlib import Path

import pytest

from lifeclef.common.errors import LifeclefError
from lifeclef.common.media import SOUNDS
from lifeclef.common.records import read_records


def test_species_folders_are_read_at_any_depth_and_in_any_case(write, tmp_path):
    for name in ("Pica_pica/site 1/a.WAV", "Pica_pica/b.Mp3", "fish_01/c.flac"):
        write(name)
    for clutter in (".DS_Store", "Pica_pica/._b.Mp3", "Pica_pica/Thumbs.db", "fish_01/notes.txt"):
        write(clutter)
    records = read_records(tmp_path, SOUNDS)
    assert dict(zip(records["query"], records["species"], strict=True)) == {
        "Pica_pica/b.Mp3": "Pica pica",
        "Pica_pica/site 1/a.WAV": "Pica pica",
        "fish_01/c.flac": "fish_01",
    }


def test_linked_folders_are_followed_but_not_in_circles(write, tmp_path):
    write("elsewhere/a.wav")
    write("data/x/b.wav")
    (tmp_path / "data/y").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/x/loop").symlink_to(tmp_path / "data")
    assert read_records(tmp_path / "data")["query"].tolist() == ["x/b.wav", "y/a.wav"]


def test_a_table_finds_files_however_their_paths_were_written(write):
    write("audio/me\u0301sange #1.wav")
    records = read_records(write("t.csv", "path,species\naudio\\mésange #1.wav,x\n"))
    assert records["query"][0] == "audio\\mésange #1.wav"
    assert Path(records["path"][0]).exists()


def test_spellings_of_a_species_become_the_commonest(write):
    table = write("t.csv", "path,species\na,pica_pica\nb,Pica pica\nc,Pica pica\nd,Pica pica L.\n")
    assert set(read_records(table)["species"]) == {"Pica pica"}


def test_na_is_a_species_but_no_author_or_observation(write):
    record = read_records(write("t.csv", "path,species,author,observation,lat\na,NA,NA,NA,NA\n"))
    assert record[["species", "author", "observation"]].to_numpy().tolist() == [["NA", "", ""]]


def test_xeno_canto_columns_give_a_binomial(write):
    table = write("t.csv", 'file-name,gen,sp,rec,also\na.mp3,Pica,pica,Ann,"Parus major,Sitta"\n')
    record = read_records(table).iloc[0]
    assert record[["species", "author"]].tolist() == ["Pica pica", "Ann"]
    assert record["background_species"] == "Parus major;Sitta"


def test_kaggle_background_codes_become_species(write):
    table = "primary_label,secondary_labels,scientific_name,filename\n"
    table += "eurmag1,['gretit1'],Pica pica,a.ogg\ngretit1,[],Parus major,b.ogg\n"
    records = read_records(write("t.csv", table))
    assert records["background_species"].tolist() == ["Parus major", ""]
    assert records["class_id"].tolist() == ["eurmag1", "gretit1"]


def test_a_sidecar_outranks_the_folder_and_other_xml_is_ignored(write, tmp_path):
    write("x/a.wav")
    write(
        "x/a.XML", "<Audio><ClassId>007</ClassId><Genus>Pica</Genus><Species>pica</Species></Audio>"
    )
    write("x/b.wav")
    write("x/b.xml", "<Recorder><Author>Firmware</Author></Recorder>")
    records = read_records(tmp_path)
    assert records[["species", "class_id", "author"]].to_numpy().tolist() == [
        ["Pica pica", "007", ""],
        ["x", "", ""],
    ]


@pytest.mark.parametrize(
    "xml", ["<Audio><Genus>", '<!DOCTYPE a [<!ENTITY b "c">]><Audio><Genus>&b;</Genus></Audio>']
)
def test_a_bad_sidecar_marks_only_its_own_record(write, tmp_path, xml):
    write("x/a.wav"), write("x/a.xml", xml), write("x/b.wav")
    problems = read_records(tmp_path)["problem"]
    assert "a.xml cannot be read" in problems[0]
    assert problems[1] == ""


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["notes.txt"], "holds no file ending in"),
        (["a.wav", "b.wav"], "names no species"),
        (["train/x/a.wav", "test/x/b.wav"], "test, train where species are expected"),
    ],
)
def test_a_folder_that_cannot_be_trained_on_says_why(write, tmp_path, files, message):
    for name in files:
        write(name)
    with pytest.raises(LifeclefError, match=message):
        read_records(tmp_path, SOUNDS, labelled=True)


def test_an_impossible_latitude_names_its_row(write):
    with pytest.raises(LifeclefError, match=r"row 3: latitude is 431\.2, outside -90 to 90"):
        read_records(write("t.csv", "path,species,latitude\na,x,1\nb,x,431.2\n"), labelled=True)


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("bird/formats/birdclef", ["Geocerthia serrana", "rfstup", "", "Andrew Spencer"]),
        ("plant/imageclef2011/test", ["Quercus ilex", "", "300", "Bonnet Pierre"]),
        ("plant/formats/imageclef2011/blind_test", ["", "", "", "Bonnet Pierre"]),
        ("plant/formats/imageclef2012", [*["Platanus x hispanica"] * 2, "222", "Pierre Bonnet"]),
        ("plant/imageclef2013/test", [*["Liquidambar styraciflua"] * 2, "283", "Herve Goeau"]),
    ],
)
def test_real_sidecars_of_each_edition(real_data, folder, expected):
    record = read_records(real_data / folder).iloc[0]
    assert record[["species", "class_id", "observation", "author"]].tolist() == expected


def test_the_real_packs_have_the_sizes_that_their_sources_state(real_data):
    leaves = read_records(real_data / "plant/imageclef2011/train")
    assert leaves[["path", "species", "observation"]].nunique().tolist() == [628, 34, 129]
    assert "Platanus x hispanica" in set(leaves["species"])
    by_table, by_folder = (read_records(real_data / "bird/xc" / n) for n in ("train.csv", "train"))
    assert set(zip(by_table["path"], by_table["species"], strict=True)) == set(
        zip(by_folder["path"], by_folder["species"], strict=True)
    )
