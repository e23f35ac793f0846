import json
import shutil
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
STORED = [*sorted(TESTS.glob("learn/stored/format-1-*")), TESTS / "geo/stored/format-1"]


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_it_shows_what_the_card_says(cli, folder):
    card = json.loads((folder / "model.json").read_text())
    facts, text = json.loads(cli("info", folder, "--json").out), cli("info", folder).out
    for name in "task", "method", "species", "seed", "format_version":
        assert facts[name] == card[name]
    assert facts["parts"] == {name: (folder / name).stat().st_size for name in card["parts"]}
    assert text.split()[:4] == ["task", card["task"], "method", card["method"]]
    assert f"{card['validation']['figures']['mrr']['value']:.3f} (" in text
    assert ("elevation, landcover, temperature" in text) == (card["task"] == "geo")


@pytest.fixture
def edited(tmp_path):
    def edit(**changes):
        card = shutil.copytree(STORED[0], tmp_path / "model") / "model.json"
        card.write_text(json.dumps(json.loads(card.read_text()) | changes))
        return card.parent

    return edit


def test_it_shows_the_licence_and_gives_the_terminal_no_orders(cli, edited):
    folder = edited(backbones=[{"name": "net\x1b[2J", "revision": "", "licence": "CC BY-NC"}])
    assert "net?[2J (licence: CC BY-NC)" in cli("info", folder).out


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "app"}, "has the task 'app', which this lifeclef lacks"),
        ({"format_version": 3}, "upgrade lifeclef"),
        ({"parts": {"head.safetensors": "0"}}, "is damaged (head.safetensors has changed)"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(cli, edited, changes, message):
    outcome = cli("info", edited(**changes))
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
