"""What an interrupted run keeps, and what makes it work a file out again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from lifeclef.common.errors import LifeclefError
from lifeclef.learn.cache import files_key
from lifeclef.learn.journal import Journal
from lifeclef.learn.unfinished import writing
from toy_task import TOY, reads, write_blobs


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toys")
    for seed in (0, 1):
        TOY.train(write_blobs(folder / f"old{seed}", [5, 5], seed), folder / str(seed))
    return folder


@pytest.fixture
def interrupted(models, tmp_path, monkeypatch):
    """A run over ten files that got Ctrl-C when it had saved six."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(models / "0", "model")
    write_blobs(Path("new"), [10], seed=2)
    put, saved = Journal.put, []

    def put_six(journal, key, arrays):
        if len(saved) == 6:
            raise KeyboardInterrupt
        saved.append(put(journal, key, arrays))

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "put", put_six)
        with pytest.raises(KeyboardInterrupt):
            TOY.load("model").write_predictions("new", "run.csv", workers=1)
    assert not Path("run.csv").exists()
    Path("new/s0/.reads").unlink()


def finish(**options):
    """Run again, check the table against a fresh run, and give the files that were read."""
    model = TOY.load("model")
    model.write_predictions("new", "run.csv", workers=1, **options)
    read = [int(Path(name).stem) for name, _ in reads(Path("new/s0"))]
    pd.testing.assert_frame_equal(pd.read_csv("run.csv"), model.predict("new", **options))
    assert not Path("run.csv.unfinished").exists()
    return read


@pytest.mark.usefixtures("interrupted")
class TestAnInterruptedRun:
    def test_reads_only_the_rest_even_for_another_top(self):
        assert finish(top=1) == [6, 7, 8, 9]

    def test_notices_changed_added_and_removed_files(self):
        Path("new/s0/001.wav").write_text(Path("new/s0/009.wav").read_text())
        Path("new/s0/002.wav").rename("new/s0/010.wav")
        assert finish() == [1, 6, 7, 8, 9, 10]

    def test_notices_a_model_that_was_trained_again(self, models, caplog):
        shutil.copytree(models / "1", "model", dirs_exist_ok=True)
        with caplog.at_level("INFO", "lifeclef"):
            assert finish() == list(range(10))
        assert "another model" in caplog.text

    def test_survives_a_mistyped_command(self, models):
        with pytest.raises(LifeclefError, match="does not exist"):
            TOY.load(models / "1").write_predictions("neww", "run.csv")
        assert finish() == [6, 7, 8, 9]

    def test_survives_a_damaged_journal(self):
        journal = Path("run.csv.unfinished/journal.sqlite")
        journal.write_bytes(b"x" * 200 + journal.read_bytes()[200:])
        assert finish() == list(range(10))

    def test_survives_a_disk_that_drops_out(self, monkeypatch):
        asked = []

        def unplugged_at_the_ninth(files):
            asked.append(files)
            if len(asked) == 9:
                Path("new").rename("away")
            return files_key(files)

        with monkeypatch.context() as patch:
            patch.setattr("lifeclef.learn.workers.files_key", unplugged_at_the_ninth)
            with pytest.raises(OSError, match="Has its disk gone"):
                finish()
        Path("away").rename("new")
        assert finish() == [6, 7, 8, 9]

    @pytest.mark.parametrize("name", ["run.csv", "run.skipped.csv", "run.origin.json"])
    def test_still_replaces_nothing_of_the_users(self, name):
        Path(name).write_text("mine")
        with pytest.raises(LifeclefError, match="already exists"):
            finish()
        assert Path(name).read_text() == "mine"


def test_a_second_run_on_the_same_table_is_refused(tmp_path):
    out = tmp_path / "run.csv"
    with writing(out, "", "data", overwrite=False) as run:
        run.append(pd.DataFrame({"a": [1]}))
        with (
            pytest.raises(LifeclefError, match="Another run"),
            writing(out, "", "data", overwrite=True),
        ):
            pass
    assert out.read_text() == "a\n1\n"


def test_a_run_that_stops_between_moving_its_tables_goes_on(tmp_path, monkeypatch):
    out, beside, replace = tmp_path / "run.csv", tmp_path / "run.files.csv", Path.replace

    def write():
        with writing(out, "", "data", overwrite=False, companions=[beside]) as run:
            run.append(pd.DataFrame({"a": [1]}))
            run.append(pd.DataFrame({"b": [2]}), beside)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda old, new: 1 / (new != out) and replace(old, new))
        with pytest.raises(ZeroDivisionError):
            write()
    assert (beside.exists(), out.exists()) == (True, False)
    write()
    assert (out.read_text(), beside.read_text()) == ("a\n1\n", "b\n2\n")


def test_rows_that_stand_in_the_table_are_kept_unless_they_were_overwritten(tmp_path):
    out, made = tmp_path / "run.csv", []

    def write(keys, error=None):
        with writing(out, "", "data", overwrite=False) as run:
            for key in keys:
                run.append_once(
                    key, lambda key=key: made.append(key) or [pd.DataFrame({"k": [key]})]
                )
            if error:
                raise error

    for keys in ("abcd", "axc"):
        with pytest.raises(KeyboardInterrupt):
            write(keys, KeyboardInterrupt)
    write("abc")
    assert "".join(made) == "abcd" + "x" + "b"
    assert out.read_text() == "k\na\nb\nc\n"
