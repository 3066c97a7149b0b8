"""Parsing dates and times in common formats."""

import numpy as np
import pandas as pd

from dnnate_core.data.options import TimeFormat
from dnnate_core.data.tokens import extract_groups

_CLOCK = (
    r"^(?P<hours>\d{1,3}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<zone_hours>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?$"
)
_DAY = r"(?:[a-z]{3,9},? )?(?:\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/., ]+\w{1,9}){1,2}|\d\d[a-z]{3}\d{4}"
_UNAMBIGUOUS_FORMATS = (
    *("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%d%b%Y"),
    *("%Y %m", "%m %Y", "%b %Y"),
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|t?ember|ober|ch|il|ust|[eyt])?"
_EPOCH = np.datetime64("1970-01-01", "us")


def parse_dates(text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Parse lower-case texts as UTC dates, read day first and month first. Both are NaT where a text is no date.

    The readings differ only where the column as a whole leaves the order open.
    """
    day, clock = extract_groups(text, rf"^(?P<day>{_DAY})(?:(?:,? |t)(?P<clock>\d+:.*))?$")
    time = np.where(clock == "", np.timedelta64(0, "us"), parse_times(clock))

    codes, days = pd.factorize(day)
    words = days.str.replace(_WEEKDAY, "", regex=True).str.replace(_MONTH, r"\1", regex=True)
    words = words.str.replace(r"(\d)(?:st|nd|rd|th)", r"\1", regex=True).str.replace(r"[-/., ]+", " ", regex=True)
    day_first = _parse_with_formats(words, (*_UNAMBIGUOUS_FORMATS, "%d %m %Y", "%d %m %y"))
    month_first = _parse_with_formats(words, (*_UNAMBIGUOUS_FORMATS, "%m %d %Y", "%m %d %y"))
    month_first_lead = np.isnat(month_first).sum() - np.isnat(day_first).sum()
    if month_first_lead < 0:
        day_first = month_first
    elif (
        month_first_lead > 0 or days[days != ""].str.contains(".", regex=False).all()
    ):  # 01.02.2024 is day first wherever it is used
        month_first = day_first
    return day_first[codes] + time, month_first[codes] + time


def parse_times(text: pd.Series) -> np.ndarray:
    """Parse lower-case durations, or times of day counted from midnight UTC. NaT where a text is neither."""
    hour, minute, second, half, zone_hour, zone_minute = extract_groups(text, _CLOCK)
    hours, minutes, seconds, zone_hours, zone_minutes = (
        part.replace("", "0").astype("float64[pyarrow]").to_numpy()
        for part in (hour, minute, second, zone_hour, zone_minute)
    )
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm")) - zone_hours
    seconds = seconds + 60 * (60 * hours + minutes - np.copysign(zone_minutes, zone_hours))
    return np.where(hour == "", np.nan, np.round(seconds * 1e6)).astype("timedelta64[us]")


def infer_time_formats(short: np.ndarray, full: np.ndarray) -> list[TimeFormat]:
    """Return the plausible formats of the times with two parts, such as 59:30. `short` holds them read as h:mm.

    `full` holds the column's other times, such as 1:00:10 and 1:30 pm.
    """
    short_hours, full_hours = short / np.timedelta64(1, "h"), full / np.timedelta64(1, "h")
    if not len(short):
        return [TimeFormat.HOURS]
    if not len(full):
        return list(TimeFormat)
    # A stopwatch omits the hours only when they are zero.
    if short_hours.max() >= 60 or full_hours.min() < 1:
        return [TimeFormat.HOURS]
    return [TimeFormat.MINUTES] if short_hours.max() > max(24, 2 * full_hours.max()) else list(TimeFormat)


def convert_to_utc(timestamps: pd.Series | pd.Index) -> np.ndarray:
    return pd.DatetimeIndex(pd.to_datetime(timestamps, utc=True)).tz_localize(None).to_numpy("datetime64[us]")


def convert_to_days(dates: pd.Series) -> pd.Series:
    return pd.Series((dates.to_numpy() - _EPOCH) / np.timedelta64(1, "D"))


def _parse_with_formats(words: pd.Index, formats: tuple[str, ...]) -> np.ndarray:
    dates = np.full(len(words), "NaT", dtype="datetime64[us]")
    for date_format in formats:
        is_unparsed = np.isnat(dates)
        parsed = pd.to_datetime(words[is_unparsed], format=date_format, errors="coerce")
        dates[is_unparsed] = convert_to_utc(_resolve_century(parsed) if "%y" in date_format else parsed)
    return dates


def _resolve_century(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Give two-digit years the shortest span: a fixed pivot would put births in 68 a century after those in 69."""
    years = np.unique(dates.year.dropna())
    if not len(years):
        return dates
    last = years[np.diff(years, append=years[0] + 100).argmax()]
    return dates.where(dates.year <= last, dates - pd.DateOffset(years=100))
