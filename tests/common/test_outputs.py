import numpy as np
import pandas as pd
import pytest

from lifeclef.common.csv_writing import write_csv
from lifeclef.common.errors import LifeclefError
from lifeclef.common.outputs import staged_file, staged_folder


@pytest.mark.parametrize("stage", [staged_file, staged_folder])
def test_an_interrupted_write_leaves_nothing(tmp_path, stage):
    def interrupted():
        with stage(tmp_path / "out", overwrite=False) as scratch:
            (scratch / "part" if scratch.is_dir() else scratch).write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert list(tmp_path.iterdir()) == []


def test_a_file_is_replaced_only_when_asked(write):
    path = write("out.csv", "mine")
    with pytest.raises(LifeclefError, match="--overwrite"), staged_file(path, overwrite=False):
        pass
    assert path.read_text() == "mine"
    with staged_file(path, overwrite=True) as scratch:
        scratch.write_text("new")
    assert path.read_text() == "new"


def test_overwriting_a_folder_spares_the_files_that_are_not_written(write, tmp_path):
    write("out/notes.txt", "mine")
    write("out/train.csv", "old")
    with staged_folder(tmp_path / "out", overwrite=True) as scratch:
        (scratch / "train.csv").write_text("new")
    found = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert found == {"notes.txt": "mine", "train.csv": "new"}


def test_csv_is_what_pandas_would_write(tmp_path):
    names = ["a,b", 'say "x"', "two\nlines", None]
    rows = pd.DataFrame(
        {
            "text, quoted": names,
            "kind": pd.Categorical(names),
            "count": pd.array([1, None, -3, 2**40], "Int64"),
            "share": [1.0, np.nan, 1 / 3, -np.inf],
            "small": np.array([0.1, 0, 2, 0.25], np.float32),
            "day": pd.to_datetime(["2024-05-01", None, "2024-05-02", "2024-05-03"]),
        }
    )
    for part in (
        rows,
        rows[:0],
        rows[["share"]],
        rows[["share"]] * 0 + 5e9,
        pd.concat([rows, rows]),
    ):
        write_csv(part, tmp_path / "a.csv", overwrite=True)
        assert (tmp_path / "a.csv").read_text() == part.to_csv(index=False, lineterminator="\n")
