"""A chapter that cannot be read costs only itself."""

import os
from pathlib import Path

import pandas as pd
import pytest

from lifeclef.fish.surveys import survey
from lifeclef.fish.synthetic import write_videos
from lifeclef.learn.journal import Journal


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    write_videos(folder := tmp_path_factory.mktemp("videos"), count=2, frames=20)
    return sorted(str(path) for path in folder.iterdir() if path.suffix == ".mp4")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="a pipe stands for a file that hangs")
def test_one_that_hangs_its_decoder_is_named_and_the_others_are_kept(videos, tmp_path, monkeypatch):
    monkeypatch.setenv("LIFECLEF_HANG_SECONDS", "0.7")
    os.mkfifo(stuck := tmp_path / "stuck.mp4")
    (found,) = survey(pd.DataFrame({"path": [*videos, str(stuck)], "deployment": "reef"}))
    assert found.files["frames"].tolist() == [20, 20]
    assert [(Path(one.query), "hung" in one.reason) for one in found.skipped] == [(stuck, True)]


def test_a_scan_with_damage_is_not_saved_since_the_damage_may_pass(videos, tmp_path):
    for second, is_saved in (tmp_path / "away.mp4", False), (videos[1], True):
        journal = Journal(tmp_path / "journal")
        table = pd.DataFrame({"path": [videos[0], str(second)], "deployment": "reef"})
        (found,) = survey(table, None, journal)
        journal.close()
        assert (not found.skipped, not journal.is_empty) == (is_saved, is_saved)
