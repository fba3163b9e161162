from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

import pytest

from runs.schedules.times import Timetable
from workflows.errors import Refusal


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


# In Rome, 2027's clocks go from 02:00 to 03:00 on 28 March, and from 03:00 back to 02:00 on 31 October, at 01:00 UTC.
@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 9 * * *", "03-27T00:00", ["03-27T08:00", "03-28T07:00"]),
        ("0 9 * * *", "10-30T00:00", ["10-30T07:00", "10-31T08:00"]),
        ("30 2 * * *", "03-27T12:00", ["03-28T01:00", "03-29T00:30"]),
        ("*/20 2,3 * * *", "03-27T12:00", ["03-28T01:00", "03-28T01:20", "03-28T01:40", "03-29T00:00"]),
        ("0 */2 * * *", "03-27T23:30", ["03-28T01:00", "03-28T02:00"]),
        ("30 2 * * *", "10-30T12:00", ["10-31T00:30", "11-01T01:30"]),
        ("30 2 * * *", "10-31T01:10", ["11-01T01:30"]),
        ("0 */2 * * *", "10-30T23:00", ["10-31T00:00", "10-31T03:00"]),
        ("30 * * * *", "10-31T00:00", ["10-31T00:30", "10-31T01:30", "10-31T02:30"]),
        ("30 * * * *", "03-28T00:00", ["03-28T00:30", "03-28T01:30"]),
    ],
)
def test_each_time_comes_once_across_both_clock_changes(cron, start, expected):
    times = Timetable(cron, "Europe/Rome").after(utc(f"2027-{start}"))
    assert list(islice(times, len(expected))) == [utc(f"2027-{each}") for each in expected]


@pytest.mark.parametrize("zone", ["America/New_York", "America/Santiago", "Australia/Lord_Howe"])
@pytest.mark.parametrize("cron", ["0 0 * * *", "15 1 * * *", "15 2 * * *", "30 23 * * *"])
def test_a_daily_schedule_fires_on_every_local_day_when_asked_again_after_each_firing(cron, zone):
    timetable, moment, days = Timetable(cron, zone), utc("2027-01-01T00:00"), []
    for _ in range(365):
        moment = next(timetable.after(moment))
        days.append(moment.astimezone(timetable.zone).date())
    assert days == [days[0] + timedelta(days=number) for number in range(365)]


def test_an_hourly_schedule_fires_25_times_on_the_long_day():
    times = Timetable("0 * * * SUN", "Europe/Rome").after(utc("2027-10-30T00:00"))
    assert len(list(takewhile(lambda time: time < utc("2027-11-02T00:00"), times))) == 25


@pytest.mark.parametrize(
    ("cron", "zone", "message"),
    [
        ("* * * * * *", "UTC", "five parts"),
        ("61 * * * *", "UTC", "Bad minute"),
        ("0 0 30 2 *", "UTC", "Bad day-of-month"),
        ("0 0 */20 * MON#2", "UTC", "never comes due"),
        ("0 0 * * 1L/2", "UTC", "cron expression"),
        ("0 9 * * *", "Europe/Roma", "Did you mean “Europe/Rome”"),
    ],
)
def test_a_bad_timetable_is_refused_by_name(cron, zone, message):
    with pytest.raises(Refusal, match=message):
        Timetable(cron, zone).upcoming(utc("2027-01-01T00:00"))
