"""Which column is the time, its zone and calendar, and the grid that irregular readings are put on."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from timesurl import load_dataset, read_table
from timesurl.data import limits
from timesurl.data.files import opening
from timesurl.data.files.grid import advanced
from timesurl.data.files.options import Options
from timesurl.data.files.own import load_own
from timesurl.data.files.reading import read_series
from timesurl.errors import InputError

HOURS = pd.date_range("2024-01-01", periods=40, freq="h")
NOISE = np.random.default_rng(0).normal(size=40).round(2)


@pytest.fixture
def file(tmp_path):
    def write(**columns):
        pd.DataFrame(columns).to_csv(path := tmp_path / "a.csv", index=False)
        return path

    return write


def counted(file, times):
    return file(time=times, x=range(len(times)))


def continued(placed, n):
    """The file's grid and its next `n` times."""
    future = advanced(placed.times[-1:].repeat(n), np.arange(1, n + 1), placed.step)
    return placed.shown(placed.grid(slice(None)).append(future))


def slots(start, periods, freq, keep):
    times = pd.date_range(start, periods=periods, freq=freq)
    return times[keep(times)]


CALENDARS = {
    "opening hours": slots("2024-01-01", 24 * 9, "h", lambda t: (t.hour >= 9) & (t.hour < 17)),
    "office hours": slots(
        "2024-01-01", 24 * 30, "h", lambda t: (t.hour >= 9) & (t.hour < 12) & (t.dayofweek < 5)
    ),
    "closed on Sunday": slots("2024-01-01", 50, "D", lambda t: t.dayofweek != 6),
    "three rounds a day": slots("2024-01-01", 24 * 9, "h", lambda t: t.hour.isin([6, 11, 20])),
    "1st and 15th": slots("2023-01-01", 400, "D", lambda t: t.day.isin([1, 15])),
    "15th and last": slots("2023-01-01", 440, "D", lambda t: (t.day == 15) | t.is_month_end),
    "30th": slots("2022-01-01", 830, "D", lambda t: t.day == np.minimum(30, t.days_in_month)),
    "local midnights": pd.date_range("2023-10-20", "2024-04-02", freq="D", tz="Europe/Paris"),
    "local weekdays": pd.date_range("2023-10-09", "2023-11-15", freq="B", tz="America/Chicago"),
    "local months": pd.date_range("2021-07-01", "2023-05-01", freq="MS", tz="Europe/London"),
    "hours over a change": pd.date_range("2023-10-28", periods=40, freq="h", tz="Europe/Athens"),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_gaps_and_the_future_follow_the_files_calendar(file, name):
    times = CALENDARS[name]
    placed = read_series(counted(file, times[:-5].delete(7)), Options())
    assert list(map(str, continued(placed, 5))) == list(map(str, times))


def test_jitter_and_a_late_reading_do_not_hide_opening_hours(file):
    times = CALENDARS["opening hours"]
    late = np.random.default_rng(0).integers(0, 20, len(times)) + 1500 * (np.arange(len(times)) == 9)
    assert read_table(counted(file, times + pd.to_timedelta(late, unit="s"))).index.equals(times)


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize(
    "strays",
    [
        {"2024-01-03 18:00": "2024-01-03 15:30", "2024-01-16 07:30": "2024-01-16 10:00"},
        {"2024-01-06 11:00": "2024-01-05 15:30"},
        {"2024-01-10 12:07": "2024-01-10 12:00", "2024-01-24 15:41": "2024-01-24 15:30"},
    ],
)
def test_a_few_strays_do_not_hide_trading_hours(file, strays, zone):
    times = slots("2024-01-01", 48 * 33, "30min", lambda t: t.hour.isin(range(10, 16)) & (t.dayofweek < 5))
    times, extra = times.tz_localize(zone), pd.DatetimeIndex(list(strays), tz=zone)
    past = times[:-12]
    path = file(time=past.append(extra), x=[0] * len(past) + [2] * len(extra))
    placed = read_series(path, Options())
    frame = placed.frame(slice(None))
    assert list(continued(placed, 12)) == list(times)
    assert frame.x[frame.x != 0].to_dict() == {pd.Timestamp(time, tz=zone): 1 for time in strays.values()}
    assert any(f"{len(strays)} row(s)" in note and "moved" in note for note in placed.table.notes)


def test_a_usual_hour_that_is_often_absent_is_no_stray(file):
    times = slots("2024-01-01", 24 * 21, "h", lambda t: t.hour.isin(range(9, 17)))
    frame = read_table(counted(file, times.delete([3, 3 + 56])))
    assert frame.index.equals(times) and frame.x.dropna().tolist() == list(range(len(times) - 2))


def test_the_date_of_a_report_gives_way_to_finer_dates_without_separators(file):
    days = pd.date_range("2024-01-01", periods=40)
    frame = read_table(file(report=days[::2].repeat(2), sampled=days.strftime("%Y%m%d"), x=NOISE))
    assert list(frame) == ["x"] and frame.x.to_dict() == dict(zip(days, NOISE, strict=True))


@pytest.mark.parametrize("names", ["#YY,MM,DD,hh,mm", "Year (UTC),MON/MMM,Day,Hour [0-23],Minute"])
def test_the_parts_of_a_time_as_stations_name_them(file, names):
    times = pd.date_range("2023-12-31 20:00", periods=40, freq="10min")
    parts = times.year, times.month, times.day, times.hour, times.minute
    frame = read_table(file(**dict(zip(names.split(","), parts, strict=True)), x=NOISE))
    assert list(frame) == ["x"] and frame.index.equals(times)


def test_millimetres_after_the_hour_are_no_minutes(file):
    frame = read_table(file(year=HOURS.year, month=HOURS.month, day=HOURS.day, hh=HOURS.hour, mm=range(40)))
    assert list(frame) == ["mm"] and frame.index.equals(HOURS)


def test_of_two_usual_names_the_finer_dates_are_the_time(file):
    assert read_table(file(Date=HOURS.date, Dates=HOURS, x=NOISE)).index.equals(HOURS)


def test_a_period_stands_for_its_start(file):
    weeks = pd.date_range("2024-01-01", periods=40, freq="7D")
    frame = read_table(file(week_end=weeks + pd.Timedelta(days=6), week_start=weeks, x=NOISE))
    assert frame.index.equals(weeks) and "Left out 'week_end' (dates)" in frame.attrs["read"]


def test_a_date_may_be_the_day_of_the_month(file):
    days = pd.date_range("2023-12-15", periods=40)
    frame = read_table(file(year=days.year, month=days.month, date=days.day, x=NOISE))
    assert (list(frame), frame.index.name) == (["x"], "date") and frame.index.equals(days)


def test_dates_in_a_column_called_label_are_the_time(file):
    months = pd.date_range("2001", periods=40, freq="MS")
    frame = read_table(file(Period=months.strftime("M%m"), Label=months.strftime("%Y %b"), x=NOISE))
    assert frame.x.to_dict() == dict(zip(months, NOISE, strict=True))


@pytest.mark.parametrize(
    ("name", "times", "spell"),
    [
        ("created", HOURS, lambda times: times.as_unit("s").asi8),
        ("logged", HOURS, lambda times: times.as_unit("ms").asi8),
        ("week", pd.date_range("2024-01-01", periods=12, freq="7D"), lambda times: times.strftime("%G-%V")),
        ("period", pd.date_range("2001", periods=12, freq="YS"), lambda times: times.strftime("FY%Y")),
    ],
)
def test_times_in_the_last_column_and_newest_first(file, name, times, spell):
    frame = read_table(file(x=range(len(times))[::-1], **{name: spell(times)[::-1]}))
    assert frame.x.to_dict() == dict(zip(times, range(len(times)), strict=True))


def test_a_named_time_comes_before_a_row_number(file):
    weeks = pd.date_range("2023-10-02", periods=40, freq="7D")
    assert read_table(file(n=range(40), week=weeks.strftime("%G%V"), x=NOISE)).index.equals(weeks)


def test_a_clock_column_may_be_called_hour(file):
    assert read_table(file(date=HOURS.date, x=NOISE, hour=HOURS.time)).index.equals(HOURS)


def test_an_outage_is_no_timetable(file):
    times = pd.date_range("2024-01-01", periods=24 * 23, freq="h")
    assert read_table(counted(file, times[:48].append(times[-48:]))).index.equals(times)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Sydney"])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M %Z"])
@pytest.mark.parametrize("order", [1, -1])
def test_both_clock_changes_leave_no_gap_and_merge_nothing(file, zone, spelling, order):
    times = pd.date_range("2023-03-01", "2023-11-10", freq="h", tz=zone)
    frame = read_table(file(time=times.strftime(spelling)[::order], x=range(len(times))[::order]))
    assert frame.x.tolist() == list(range(len(times)))
    assert frame.index.tz_localize(None).equals(times.tz_localize(None))
    assert (frame.index.tz is None) == ("%Z" not in spelling)


def test_a_named_zone_closes_the_gap_in_spring(file):
    times = pd.date_range("2024-03-31", periods=6, freq="h", tz="Europe/Paris")
    path = counted(file, times.tz_localize(None))
    assert len(read_table(path)) == 7
    assert read_table(path, timezone="Europe/Paris").index.tolist() == times.tolist()
    with pytest.raises(InputError, match="a name like"):
        read_table(path, timezone="Paris")


def test_day_and_month_are_told_apart_by_a_year_of_even_steps(file):
    months = pd.date_range("1962-01-01", "1975-01-01", freq="MS")
    for spelling in ("%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y"):
        assert read_table(counted(file, months.strftime(spelling))).index.equals(months)
        with pytest.raises(InputError, match="ambiguous"):
            read_table(counted(file, months[:12].strftime(spelling)))


@pytest.mark.parametrize(
    "columns",
    [
        {"response_time": 1500 + 100 * NOISE},
        {"population": (3.1e8 + 1e6 * np.arange(40) + 1e5 * NOISE).round()},
        {"level": 90 - 0.5 * np.arange(40)},
        {"day": np.arange(40) % 7},
    ],
)
def test_a_channel_is_not_taken_for_the_time(file, columns):
    frame = read_table(file(**columns, x=NOISE))
    assert (list(frame), frame.x.tolist()) == ([*columns, "x"], NOISE.tolist())


@pytest.mark.parametrize("spelling", ["%y%m%d", "%d%m%y", "%d%m%Y", "%m%d%Y"])
def test_dates_without_separators_ask_for_their_order(file, spelling):
    days = pd.date_range("2020-01-01", periods=70)
    path = counted(file, days.strftime(spelling))
    with pytest.raises(InputError, match=f"may be a date.*'{spelling}'"):
        read_table(path)
    assert read_table(path, date_format=spelling).index.equals(days)


def test_a_point_may_part_year_and_month(file):
    months = pd.date_range("1871-01-01", periods=40, freq="MS")
    assert read_table(counted(file, months.strftime("%Y.%m").astype(float))).index.equals(months)


@pytest.mark.parametrize("span", [("1920", "1999"), ("1925", "2010"), ("1949", "1960"), ("1995", "2040")])
def test_two_digit_years_do_not_cut_a_series_in_two(file, span):
    months = pd.date_range(*span, freq="MS")
    assert read_table(counted(file, months.strftime("%b-%y"))).index.equals(months)


@pytest.mark.parametrize("date_format", ["%d/%m/%Y", "%d/%m/%Y %H:%M %z"])
def test_a_format_may_spell_the_day_alone(file, date_format):
    times = pd.date_range("2024-10-05", periods=40, freq="h", tz="Australia/Sydney")
    path = counted(file, times.strftime("%d/%m/%Y %H:%M %z"))
    assert read_table(path, date_format=date_format).index.equals(times)


def test_a_daily_tables_sunrise_is_not_its_clock(file):
    days = pd.date_range("2024-01-01", periods=40)
    frame = read_table(file(date=days, sunrise=[f"07:{59 - at}" for at in range(40)], x=NOISE))
    assert frame.index.equals(days) and "Left out 'sunrise'" in frame.attrs["read"]


def test_readings_that_are_early_and_late_by_turns_keep_their_step(file):
    times = pd.date_range("2024-01-01", periods=201, freq="30min")
    late = np.resize([0, 4, 0, 3], 201) + 12 * (np.arange(201) == 50)
    assert read_table(counted(file, times + pd.to_timedelta(late, unit="min"))).index.equals(times)


def test_days_that_move_onto_the_grid_stay_whole_days(file):
    days = np.arange(60) * 15 + np.random.default_rng(0).integers(0, 7, 60)
    frame = read_table(counted(file, pd.Timestamp("2020-01-06") + pd.to_timedelta(days, unit="D")))
    assert frame.index.is_normalized and frame.x.tolist() == list(range(60))


def test_a_spreadsheets_day_numbers_are_dates(file):
    assert read_table(file(date=(45292 + np.arange(40) / 24).round(8), x=NOISE)).index.equals(HOURS)


def test_what_was_read_is_said(file, caplog):
    path = file(time=HOURS, hour=HOURS.hour, x=NOISE, note="ok", spare=np.nan)
    said = read_table(path).attrs["read"]
    for part in (
        "2024-01-02 15:00:00, step 1 h",
        "'note' (text)",
        "'spare' (empty)",
        "Used 'hour' as values",
    ):
        assert part in said
    assert "'note' (text)" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_jitter_of_up_to_half_a_step_is_put_on_the_grid(file, seed):
    times = pd.date_range("2024-01-01", periods=300, freq="5min")
    late = pd.to_timedelta(np.random.default_rng(seed).integers(-90, 90, 300), unit="s")
    frame = read_table(counted(file, times + late))
    assert frame.index.equals(times) and frame.x.tolist() == list(range(300))


@pytest.mark.parametrize(("repeats", "merged"), [(None, 7), ("sum", 14), ("first", 5), ("last", 9)])
@pytest.mark.parametrize("late", ["0min", "20min"])
def test_readings_in_one_step_are_merged(file, repeats, merged, late):
    path = file(time=[*HOURS, HOURS[5] + pd.Timedelta(late)], x=[*range(40), 9])
    frame = read_table(path, repeats=repeats)
    assert frame.index.equals(HOURS) and frame.x.tolist() == [*range(5), merged, *range(6, 40)]
    assert "1 row(s), the first on line 42, were merged" in frame.attrs["read"]


def test_a_coarser_step_collects_readings_from_its_start(file):
    path = counted(file, HOURS)
    assert read_table(path, step="1d").x.to_dict() == {HOURS[0]: 11.5, HOURS[24]: 31.5}
    assert read_table(counted(file, range(40)), step=20, repeats="sum").x.to_dict() == {0: 190, 20: 590}
    days = pd.date_range("2024-01-01", "2024-02-29")
    assert read_table(counted(file, days), step="1month", repeats="last").x.tolist() == [30, 59]
    for step in ("5", "0h", "soon"):
        with pytest.raises(InputError, match="`step` must be"):
            read_table(counted(file, HOURS), step=step)


def test_several_columns_make_an_id(file):
    path = file(
        day=[*range(10)] * 4, shop=np.repeat([*"aabb"], 10), item=np.repeat([1, 2, 1, 2], 10), x=NOISE
    )
    with pytest.raises(InputError, match="set `id` to 'shop,item'"):
        read_table(path, time="day")
    frame = read_table(path, id="shop,item")
    assert frame.index.names == ["shop/item", "day"] and frame.x["b/1"].tolist() == NOISE[20:30].tolist()


def test_ids_with_their_own_spans_serve_a_suite(file, caplog):
    spans = {"whole": HOURS, "late": HOURS[26:], "early": HOURS[:20]}
    ids = [key for key, times in spans.items() for _ in times]
    spec = {"path": file(id=ids, time=np.concatenate([*spans.values()]), x=range(74), anomaly=0)}
    for target, columns in (
        ("whole", ("whole", "early")),
        ("late", ("whole", "late")),
        ("early", ("whole", "early")),
    ):
        data = load_own("a", "long", spec | {"target": target})
        assert data.columns == columns and data.times.equals(spans[target])
    assert "Left out 'late'" in caplog.text
    assert [len(one.ticks) for one in load_own("a", "anomaly", spec).series] == [40, 14, 20]


def test_loggers_with_their_own_clocks_share_a_grid_in_a_suite(file):
    times = HOURS.append(HOURS + pd.Timedelta("7s"))
    data = load_own(
        "a", "long", {"path": file(id=np.repeat([*"ab"], 40), time=times, x=range(80)), "target": "a"}
    )
    np.testing.assert_array_equal(data.values, np.arange(80).reshape(2, 40).T)


def test_a_suites_calendar_is_utc_and_counts_from_1970_have_none(file):
    times = pd.date_range("2023-10-28", periods=40, freq="h", tz="Europe/Berlin")
    assert load_own("a", "long", {"path": counted(file, times)}).times.equals(times.tz_convert("UTC"))
    spec = {"path": counted(file, HOURS.as_unit("s").asi8)}
    assert load_own("a", "long", spec).times is None
    assert load_own("a", "long", spec | {"date_format": "unix"}).times.equals(HOURS)


def test_a_workbook(file, tmp_path):
    frame = read_table(file(time=HOURS, x=NOISE))
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        frame.to_excel(book, startrow=2, startcol=1)
        frame.to_excel(book, sheet_name="old")
    pd.testing.assert_frame_equal(found := read_table(path), frame)
    assert "'old'" in found.attrs["read"]


def test_damaged_and_oversized_archives(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n2\n")
        archive.writestr("b.csv", "x\n1\n2\n")
    packed = gzip.compress(b"x\n" + b"1\n" * 5000)
    for name, content in (("cut.csv.gz", packed[:-20]), ("a.xlsx", b"x"), ("big.csv.gz", packed)):
        (tmp_path / name).write_bytes(content)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    causes = {
        "two.zip": "b.csv",
        "cut.csv.gz": "cannot be opened",
        "a.xlsx": "workbook",
        "big.csv.gz": "limit",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_table(tmp_path / name)


def test_running_out_of_memory_is_a_sentence(file, monkeypatch):
    monkeypatch.setattr(opening, "read_text", lambda path: np.empty(2**60, dtype=bool))
    path = counted(file, HOURS)
    for read in (read_table, lambda path: load_own("a", "long", {"path": path})):
        with pytest.raises(InputError, match=r"a\.csv: there is not enough memory"):
            read(path)


def test_a_built_in_set(tmp_path):
    assert load_dataset("GunPoint", tmp_path).train.shape == (50, 150, 1)
