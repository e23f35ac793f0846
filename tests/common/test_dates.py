from datetime import date

import pandas as pd
import pytest

from lifeclef.common.dates import parse_day, using_days
from lifeclef.common.errors import LifeclefError


@pytest.mark.parametrize(
    "text",
    [
        *("2020-04-23", "2020/4/23", "2020-04-23T05:00:00Z", "2020:04:23 05:00:00", "20200423"),
        *("23/04/2020", "23.4.20", "23-04-2020 05:00", "23 Apr 2020", "April 23, 2020"),
        *("23-Apr-20", "43944"),
    ],
)
def test_spellings_of_one_day(text):
    assert parse_day(text, day_first=True) == date(2020, 4, 23)


@pytest.mark.parametrize("text", ["", "2003-03-00", "0000-00-00", "2010/07", "May 2020", "spring"])
def test_a_date_without_a_day_is_none(text):
    assert parse_day(text, day_first=True) is None


def days(*texts):
    return using_days(pd.Series(texts), lambda days: days.astype(str)).tolist()


def test_one_clear_date_settles_the_order_for_all():
    assert days("03/04/2020", "23/04/2020")[0] == "2020-04-03"
    assert days("03/04/2020", "04/23/2020")[0] == "2020-03-04"


@pytest.mark.parametrize("before", ["Fri ", "Friday, ", "ven. ", "06:30 ", "Fri 6:30:05 PM "])
def test_a_weekday_or_a_time_before_a_date_does_not_settle_its_order(before):
    assert days(f"{before}03/04/2020", f"{before}23/04/2020") == ["2020-04-03", "2020-04-23"]
    with pytest.raises(LifeclefError, match="may have its day or its month first"):
        days(f"{before}03/04/2020")


def test_an_ambiguous_date_is_an_error_only_if_the_result_depends_on_it():
    dates = pd.Series(["03/04/2020", "03/04/2020", "05/04/2020"])
    assert using_days(dates, lambda days: pd.factorize(days)[0]).tolist() == [0, 0, 1]
    with pytest.raises(LifeclefError, match="03/04/2020 may have its day or its month first"):
        days(*dates)
