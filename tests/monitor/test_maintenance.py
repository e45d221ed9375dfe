"""The `maintenance` column's windows."""

from datetime import UTC, datetime

import pytest

from pingstone.apps.monitor.maintenance import next_occurrence, parse_windows


def next_after(text, now="2027-01-27 12:00"):
    """The default is a Wednesday. Times are in UTC."""
    span = next_occurrence(parse_windows(text), datetime.fromisoformat(f"{now}Z").timestamp())
    return span and " ".join(f"{datetime.fromtimestamp(at, UTC):%m-%d %H:%M}" for at in span)


@pytest.mark.parametrize(
    "text",
    [
        "Sun 02:00-04:00 Europe/Berlin",
        "every Sunday, 2:00 AM – 4:00 AM (europe/berlin)",
        "Sundays from 2am to 4am UTC+1",
        "Sun 02:00-04:00 GMT +1",
        "2027-01-31 02:00+01:00 - 2027-01-31 04:00+01:00",
        "weekly sun 01:00-03:00",
        "Sat 20:00-22:00 -05:00",
        "ＳＵＮ\u00a0１０：００～１２：００ Asia/Tokyo",
        "Sun 01:00 - Sun 03:00 Z",
        "2027-01-31 02:00-04:00 Europe/Berlin",
        "2027-01-31 01:00:00 to 2027-01-31 03:00:00 UTC",
        "2027-01-31T02:00/2027-01-31T04:00 Europe/Berlin",
        "2027-01-31T01:00Z/2027-01-30T22:00:00-05:00",
        "31.01.2027 06:30-08:30 +05:30",
        "1/31/2027 1:00 AM - 1/31/2027 3:00 AM",
        "2020-01-01; Sun 01:00-02:00\nSun 02:00-03:00;",
    ],
)
def test_ways_to_write_one_window(text):
    assert next_after(text) == "01-31 01:00 01-31 03:00"


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-31", "2027/1/31", "31/01/2027", "1/31/27", "31.01.27", "31-Jan-27", "46418"),
        *("January 31, 2027", "Sunday, 31 January 2027", "2027-01-31 00:00:00", "1/31/2027 0:00"),
        *("2027-01-31T00:00:00", "1/31/2027 12:00:00 AM", "2027-01-31 to 2027-01-31", "Sunday"),
    ],
)
def test_a_whole_day_as_spreadsheets_save_it(text):
    assert next_after(text) == "01-31 00:00 02-01 00:00"


@pytest.mark.parametrize(
    ("text", "now", "expected"),
    [
        ("daily 23:30-00:30", "2027-01-27 00:10", "01-26 23:30 01-27 00:30"),
        ("04:00-04:15", "2027-01-27 04:15", "01-28 04:00 01-28 04:15"),
        ("Mon-Fri 04:00-05:00", "2027-01-29 12:00", "02-01 04:00 02-01 05:00"),
        ("Fri-Mon 04:00-05:00", "2027-01-30 12:00", "01-31 04:00 01-31 05:00"),
        ("Tue,Thu 04:00-05:00", "2027-01-27 12:00", "01-28 04:00 01-28 05:00"),
        ("Sat 22:00-Mon 02:00", "2027-02-01 01:00", "01-30 22:00 02-01 02:00"),
        ("daily 04:00-05:00 Europe/Berlin", "2027-07-01 00:00", "07-01 02:00 07-01 03:00"),
        # The clocks skip this hour in March, and go through it twice in October.
        ("Sun 02:00-02:30 Europe/Berlin", "2027-03-27 12:00", "03-28 00:00 03-28 01:30"),
        ("Sun 02:00-02:30 Europe/Berlin", "2027-10-30 12:00", "10-31 00:00 10-31 01:30"),
        ("2027-01-01 02:00-04:00", "2027-01-27 12:00", None),
    ],
)
def test_the_next_window(text, now, expected):
    assert next_after(text, now) == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("soon", "write it as"),
        ("Sun 2-4am", "write it as"),
        ("Sunflower 02:00-04:00", "write it as"),
        ("Sun 02:00-04:00 Europe/Atlantis", "not a time zone"),
        ("Sun 02:00-04:00 ../../etc/passwd", "not a time zone"),
        ("Sun 25:00-26:00", "no time 25:00"),
        ("Sun 02:00-02:00", "ends when it starts"),
        ("2027-02-30", "no date"),
        ("02/03/2027 02:00-04:00", "day/month or month/day"),
        ("2027-01-31 02:00", "both a start and an end"),
        ("2027-01-31 to 2027-01-01", "ends before"),
        ("9999-12-31", "out of range"),
        ("Sun " * 300, "longer than"),
    ],
)
def test_what_cannot_be_read_names_the_cause(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_windows(text)
