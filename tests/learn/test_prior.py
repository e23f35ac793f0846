import datetime

import numpy as np
import pandas as pd
import pytest

from lifeclef.common.errors import LifeclefError
from lifeclef.common.records import read_records
from lifeclef.learn.places import locate
from lifeclef.learn.prior import FLOOR, MatchedPrior, Prior


class NorthAndSouth(Prior):
    species = ("quercus_robur", "Quercus ilex L.")

    def ratios(self, places):
        is_north = places.latitudes > 46
        return 2.0 * np.column_stack([is_north, ~is_north])


def located(**columns):
    count = len(next(iter(columns.values())))
    return read_records(pd.DataFrame({"path": [f"{n}.wav" for n in range(count)], **columns}))


def test_what_the_prior_cannot_know_is_left_alone_and_nothing_is_impossible():
    records = located(latitude=[50, 43, None, 0, 50], longitude=[3, 3, None, 0, 3])
    matched = MatchedPrior.of(NorthAndSouth(), ["Acer negundo", "Quercus ilex", "Quercus robur"])
    north, south, nowhere = [1, FLOOR, 2], [1, 2, FLOOR], [1, 1, 1]
    assert matched.factors(locate(records)).tolist() == [north, south, nowhere, nowhere, north]


def test_a_prior_of_other_species_is_refused():
    with pytest.raises(LifeclefError, match="none of the model's species"):
        MatchedPrior.of(NorthAndSouth(), ["Parus major", "Pica pica"])


def test_a_stated_place_and_day_hold_for_every_record():
    records = located(latitude=[50, None], longitude=[3, None], date=["2020-01-01", ""])
    places = locate(records, (43.0, 4.0), "17/5/2024")
    assert places.latitudes.tolist() == [43, 43]
    assert places.days.tolist() == [datetime.date(2024, 5, 17)] * 2


def test_a_date_that_reads_two_ways_is_not_guessed(caplog):
    records = located(date=["03/04/2020"])
    assert np.isnat(locate(records).days).all()
    assert "day or its month first" in caplog.text
    with pytest.raises(LifeclefError, match="day or its month first"):
        locate(records, date="03/04/2020")
