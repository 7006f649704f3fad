from datetime import UTC, datetime, timedelta
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from conbrio.preparation.dates import day_comes_first, read_dates

START = datetime(1970, 1, 1, tzinfo=UTC)
TIMES = [START + timedelta(seconds=s) for s in np.random.default_rng(0).integers(0, 3 * 10**9, 200).tolist()]
DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%b. %d %Y"]
CLOCKS = ["", " %H:%M", "T%H:%M:%SZ", " %I:%M:%S %p", " %I:%M%p UTC", " %I:%M:%S.25 %p -05:30"]


@pytest.mark.parametrize("style", [*(day + clock for day in DAYS for clock in CLOCKS), "%I:%M %p", "%H:%M:%S"])
def test_every_style_is_read_as_strptime_reads_it_with_no_guessing(style):
    cells = [time.strftime(style) for time in TIMES]
    parsed = [datetime.strptime(cell, style.replace("-05:30", "%z").replace("25", "%f")) for cell in cells]
    dated = [time.replace(year=1970) if time.year == 1900 else time for time in parsed]
    with mock.patch.object(pd, "to_datetime", wraps=pd.to_datetime) as parse:
        seconds = read_dates(cells, day_comes_first(cells))
    assert seconds.tolist() == [time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in dated]
    assert {call.kwargs["format"] for call in parse.call_args_list} == {"ISO8601"}  # "mixed" is far slower


def test_noon_and_midnight():
    assert (read_dates(["12:00 AM", "12:30am", "12:00 PM", "1:30 pm"], None) / 3600).tolist() == [0, 0.5, 12, 13.5]


def test_what_only_looks_like_a_date_is_missing():
    cells = ["31 Feb 2020", "Mayfair 12, 2020", "1/5/2020 13:30 AM", "2020-13-05", "2020-13", "10:61", ""]
    assert np.isnan(read_dates(cells, False)).all()
