"""The manual's `console` and `python` examples run."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from lifeclef import bird
from lifeclef.bird.synthetic import write_soundscape
from tiny_networks import offline

ROOT = Path(__file__).parent.parent
PAGES = sorted(ROOT.glob("docs/*.md"))


@pytest.fixture
def reader(songs, tmp_path, monkeypatch):
    """The files that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(bird.TASK.methods, "fused", offline(bird.TASK.methods["fused"], tmp_path))
    shutil.copytree(songs, "labelled")
    shutil.copytree(songs / "Avis gravis", "unlabelled")
    write_soundscape(tmp_path / "recorders/north/20240501_053000.wav", seconds=62)
    truth = pd.DataFrame({"path": ["1.wav", "2.wav"], "species": "x", "observation": "o"})
    truth.to_csv("truth.csv", index=False)
    for name, species in ("a.csv", "x"), ("b.csv", "y"):
        truth.assign(species=species, probability=0.8).to_csv(name, index=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, reader, cli):
    for line in re.findall(r"^\$ lifeclef (.*)", page.read_text("utf-8"), re.MULTILINE):
        outcome = cli(*shlex.split(line))
        assert outcome.status == 0, f"{line}\n{outcome.err}"
    assert not doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed


def test_links_lead_somewhere():
    for page in (*PAGES, *ROOT.glob("*.md")):
        for name, anchor in re.findall(r"\]\(([\w./]+\.md)#?([\w-]*)\)", page.read_text("utf-8")):
            headings = re.findall(
                r"^#+ (.*)", (page.parent / name).read_text("utf-8"), re.MULTILINE
            )
            assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]
