"""Models that earlier releases wrote must give the answers that they gave then.

Each folder of `stored/` is a small model of synthetic data, and `answers.csv` is what it said of
the synthetic files in `queries/`. Never write these again: add folders for a new format.
"""

from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*")), ids=lambda folder: folder.name)
def test_a_stored_model_gives_its_stored_answers(folder):
    model = import_module(f"lifeclef.{folder.name.split('-')[2]}").load(folder)
    found = model.predict(STORED / "queries")
    text = {"higher_taxon": "str", "higher_rank": "str"}
    stored = pd.read_csv(folder / "answers.csv", dtype=text).fillna(dict.fromkeys(text, ""))
    pd.testing.assert_frame_equal(found, stored, atol=0.01, rtol=0)
