from datetime import date, datetime, timedelta, timezone

import polars as pl
import pyarrow as pa
import pytest

from churn.days import Duration, as_date, as_day
from churn.formats.frames import FrameTable
from churn.history.dates import NEVER, find_layout, holds_dates
from tests.support import refused

DAYS = [date(2023, 11, 3) + timedelta(7 * n) for n in range(30)]


def read(cells, order=None):
    cells = pl.Series(cells)
    days, bad = find_layout([cells], order, "it", "say so").read(cells)
    return [
        "bad" if wrong else day and ("never" if day == NEVER else as_date(day))
        for day, wrong in zip(days, bad, strict=True)
    ]


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%Y-%m-%d",
            "%Y-%m-%dT23:30:00-05:00",
            "%Y-%m-%dT00:10:00+09:00",
            "%Y-%m-%d 08:00:00.123",
        ),
        *("%Y-%m-%dT10:00:00Z", "%Y/%m/%d", "%Y.%m.%d", "%Y-%-m-%-d", " %Y-%m-%d ", "%Y年%m月%d日"),
        *(
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%-m/%-d/%y",
            "%d.%m.%y",
            "%d-%m-%Y 14:05",
            "%-m/%-d/%Y 2:05:00 PM",
        ),
        *("%d %b %Y", "%d-%b-%y", "%B %-d, %Y", "%A, %-d %B %Y", "%d%b%Y:10:00:00", "%-dth %B %Y"),
        *(
            "%Y%m%d",
            "%y%m%d",
            "%Y%m%d101500",
            "%Y%m%dT101500",
            "%Y%m%d.0",
            "%Y-%b-%d",
            "%d. %m. %Y",
        ),
    ],
)
def test_a_date_is_the_day_that_is_written(form):
    texts = [day.strftime(form) for day in DAYS]
    assert read(texts) == DAYS
    assert holds_dates("date", pl.Series(texts))


def test_dates_as_numbers():
    excel = [(day - date(1899, 12, 30)).days for day in DAYS]
    assert read(excel) == read([day + 0.75 for day in excel]) == DAYS
    assert read([as_day(day) * 86_400 + 5 for day in DAYS]) == DAYS
    assert read([as_day(day) * 86_400_000 for day in DAYS]) == DAYS
    early = [day.replace(year=day.year - 18) for day in DAYS]
    assert read([int(f"{day:%y%m%d}") for day in early]) == early
    assert not holds_dates("balance", pl.Series(excel))


@pytest.mark.parametrize("form", ["%Y-%m", "%Y%m", "%m/%Y", "%b %Y", "%b-%y", "%B %Y"])
def test_a_month_is_its_last_day(form):
    ends = [date(2020, 1, 31), date(2020, 2, 29), date(2020, 12, 31)]
    assert read([end.strftime(form) for end in ends]) == ends


def test_month_names_in_other_languages():
    texts = [
        "3. März 2024",
        "1er août 2024",
        "5 de diciembre de 2024",
        "7 juil. 2024",
        "2 Okt 2024",
    ]
    assert [(day.day, day.month) for day in read(texts)] == [
        (3, 3),
        (1, 8),
        (5, 12),
        (7, 7),
        (2, 10),
    ]


def test_blanks_placeholders_and_slips():
    texts = [
        "2024-02-30",
        "soon",
        "",
        "NULL",
        "0000-00-00",
        "1900-01-01",
        "9999-12-31",
        "31.12.9999",
    ]
    assert read(texts) == ["bad", "bad", None, None, None, None, "never", "never"]


def test_an_instant_is_on_the_day_of_its_own_zone():
    late = datetime(2024, 1, 31, 23, 30, tzinfo=timezone(timedelta(hours=-5)))
    table = FrameTable("it", pa.table({"at": pa.array([late], pa.timestamp("s", "-05:00"))}))
    assert read(table.columns[0].whole()) == [date(2024, 1, 31)]


@pytest.mark.parametrize(
    ("texts", "phrase"),
    [
        (["01/02/2024", "01/03/2024"], "day and month"),
        (["13/02/2024", "02/13/2024"], "day and month"),
        ([f"{day:%y-%m-%d}" for day in DAYS], "day and year"),
        ([f"{d:%Y-%d-%m}" if d.day <= 12 else f"{d:%d/%m/%Y}" for d in DAYS], "spreadsheet"),
    ],
)
def test_what_could_be_read_two_ways_is_not_guessed(texts, phrase):
    with refused("ambiguous_dates") as caught:
        read(texts)
    assert caught.match(f"{phrase}.*say so")


def test_the_user_can_settle_the_order():
    assert read(["01/02/2024"], "day first") == [date(2024, 2, 1)]
    assert read(["01/02/2024"], "month first") == [date(2024, 1, 2)]
    assert read(["24/02/01"], "year first") == [date(2024, 2, 1)]


def test_a_later_chunk_can_settle_the_order():
    chunks = pl.Series(["01/02/2024"]), pl.Series(["01/25/2024"])
    assert find_layout(chunks, None, "it", "").order == "month first"


def test_months_are_calendar_months():
    assert as_date(Duration.parse("1 month").after(as_day(date(2024, 1, 31)))) == date(2024, 2, 29)
    assert as_date(Duration.parse("2 Years").before(as_day(date(2024, 2, 29)))) == date(2022, 2, 28)
    assert Duration.parse("a while") is None
