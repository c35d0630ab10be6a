"""The commands on the tables that people have: right answers, a word on what was read, advice that works."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from timesurl.cli import app
from timesurl.errors import InputError
from timesurl.files import spreadsheet_text
from timesurl.methods.forecasting import auto

FORECAST, IMPUTE, DETECT = (
    "forecast --horizon=3 --method=autoregression",
    "impute --method=interpolation",
    "detect --method=sr",
)
X = np.arange(1, 25)
HOURS = pd.date_range("2022-05-02", periods=120, freq="h")
DAYS, MONTHS = (pd.date_range("2022-03-01", periods=24, freq=freq) for freq in ("D", "MS"))
NOISE = np.random.default_rng(0).normal(size=120).round(2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(sep=",", **columns):
    return pd.DataFrame(columns).to_csv(index=False, sep=sep)


def run(command, text, encoding="utf-8"):
    """What the command printed, and the table that it wrote, as text."""
    Path("in.csv").write_text(text, encoding=encoding)
    line = [*shlex.split(command), "in.csv", "-o", "out.csv"]
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout, pd.read_csv("out.csv", dtype=str, keep_default_na=False)


def rounded(column):
    return column.astype(float).round(1).tolist()


def zoned(start, freq):
    return pd.date_range(start, periods=24, freq=freq, tz="Europe/Madrid")


CONTINUED = {
    "years newest first": (table(year=2010 - X, x=25 - X), "2010 2011 2012"),
    "quarters newest first": (
        table(q=pd.period_range("2001Q1", periods=24, freq="Q").strftime("%Y Q%q")[::-1], x=25 - X),
        "2007-01-01 2007-04-01 2007-07-01",
    ),
    "month names": (table(month=MONTHS.strftime("%Y %b"), x=X), "2024-03-01 2024-04-01 2024-05-01"),
    "date in parts": (table(year=2022, month=3, day=X + 6, x=X), "2022-03-31 2022-04-01 2022-04-02"),
    "a day called date": (table(year=2022, month=3, date=X + 6, x=X), "2022-03-31 2022-04-01 2022-04-02"),
    "headerless counter": (table(n=X, x=X).partition("\n")[2], "25 26 27"),
    "pandas' unnamed series": (pd.Series(X, X + 1990).to_csv(), "2015 2016 2017"),
    "weekdays with offsets": (table(date=zoned("2022-10-04", "B"), x=X), "2022-11-07 2022-11-08 2022-11-09"),
    "months with offsets": (table(date=zoned("2020-03-01", "MS"), x=X), "2022-03-01 2022-04-01 2022-05-01"),
    "the 30th": (
        table(date=[month + pd.DateOffset(day=30) for month in MONTHS], x=X),
        "2024-03-30 2024-04-30 2024-05-30",
    ),
    "twice a month": (
        table(date=pd.date_range("2022-01-01", periods=24, freq="SMS"), x=X),
        "2023-01-01 2023-01-15 2023-02-01",
    ),
    "opening hours": (
        table(time=HOURS[(HOURS.hour >= 10) & (HOURS.hour < 16)][:24], x=X),
        "2022-05-06T10 2022-05-06T11 2022-05-06T12",
    ),
    "semicolons in notes": (table(date=DAYS, x=X, note="ok; a|b"), "2022-03-25 2022-03-26 2022-03-27"),
}


@pytest.mark.parametrize("name", CONTINUED)
def test_a_forecast_continues_the_files_times(name):
    text, times = CONTINUED[name]
    said, out = run(FORECAST, text)
    assert said.startswith("Read 24 rows of in.csv: time ")
    assert out.shape == (3, 2) and rounded(out.iloc[:, 1]) == [25, 26, 27]
    for found, wanted in zip(out.iloc[:, 0], times.split(), strict=True):
        assert re.fullmatch(wanted.replace("T", " ") + r"((:00:00| 00:00:00\+0[12]:00))?", found)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (table(date=DAYS, x=X, retired=np.where(X < 12, X, np.nan)), "Left out 'retired'"),
        (table(date=DAYS, x=X, level=np.where(X < 4, X.astype(str), "Bad")), "Left out 'level' (text)"),
        (table(date=DAYS, x=X).replace("x\n", "x\n,kg\n"), "Left out line 2, which holds units"),
    ],
)
def test_nothing_is_left_out_without_a_word(text, said):
    output, out = run(FORECAST, text)
    assert said in output and list(out) == ["date", "x"] and rounded(out.x) == [25, 26, 27]


def test_windows_1252():
    assert list(run(FORECAST, table(date=DAYS, **{"Temp °C": X}), "cp1252")[1]) == ["date", "Temp °C"]


def test_iso_weeks_have_no_gap_at_new_year():
    weeks = pd.date_range("2020-10-05", periods=24, freq="7D").strftime("%G%V")
    said, out = run(IMPUTE, table(week=weeks, x=X))
    assert "Filled 0 of 24" in said and out.week[13] == "2021-01-04"


def test_epoch_milliseconds_are_the_time_and_stay_numbers():
    stamps = HOURS.as_unit("ms").asi8
    said, out = run(IMPUTE, table(ts=stamps.tolist()[:40] + stamps.tolist()[67:], x=NOISE[:93]))
    assert "Filled 27 of 120" in said and out.ts.tolist() == list(map(str, stamps))


def test_impute_copies_every_other_cell():
    text = table(serial=2**60 + X, date=DAYS, x=np.where(X == 5, "", X.astype(str)), leak="-1.5e-05", gap="-")
    run(f"{IMPUTE} --column=x", text)
    before, after = text.splitlines(), Path("out.csv").read_text().splitlines()
    assert before[:5] + before[6:] == after[:5] + after[6:]
    assert re.sub(r"(4\.99|5\.0)\d*", "", after[5]) == before[5]


def test_only_what_could_be_a_formula_gets_an_apostrophe():
    for number in ("-1.5e-05", "+1E3", "-1.234,5", "-1 234", "-.5", "-inf", "-", "--", -2.5):
        assert spreadsheet_text(number) == number
    for formula in ("=1", "-1+1", "-e5", "-1e5+A1", "+A1", "@x", " -x", "--x"):
        assert spreadsheet_text(formula) == f"'{formula}"


AUTUMN = pd.date_range("2022-10-28", periods=120, freq="h", tz="Europe/Vienna")
IRREGULAR = {
    "clock change": (AUTUMN.tz_localize(None), "The clocks change"),
    "abbreviations": (AUTUMN.strftime("%Y-%m-%d %H:%M %Z"), "The clocks change"),
    "late reading": (
        HOURS + pd.Timedelta("25min") * (np.arange(120) == 50),
        "1 row(s), the first on line 52",
    ),
    "restart": (HOURS + pd.Timedelta("150min") * (np.arange(120) >= 70), "50 row(s), the first on line 72"),
    "repeated stamp": (HOURS[:119].insert(30, HOURS[30]), "merged"),
}


@pytest.mark.parametrize("name", IRREGULAR)
def test_detect_answers_for_the_files_own_rows(name):
    times, said = IRREGULAR[name]
    x = NOISE + 50 * (np.arange(120) == 100)
    output, out = run(
        DETECT, table(time=times[::-1], x=x[::-1]) if name == "clock change" else table(time=times, x=x)
    )
    out = out[::-1].reset_index() if name == "clock change" else out
    assert said in output and out.x.astype(float).tolist() == x.tolist() and out.alarm[100] == "1"
    assert out.time.str[:16].tolist() == [str(time)[:16] for time in times]


def test_detect_says_that_it_watches_a_second_flag():
    flag = (np.arange(120) == 90).astype(int)
    assert "Watching 'changepoint'" in run(DETECT, table(x=NOISE, anomaly=flag, changepoint=flag))[0]


def test_every_command_answers_for_each_id():
    spans = {"a": HOURS, "late": HOURS[30:], "ended": HOURS[:100], "stub": HOURS[:2]}
    long = pd.concat(
        pd.DataFrame({"time": times, "shop": key, "x": 1000.0 * at + np.arange(len(times))})
        for at, (key, times) in enumerate(spans.items())
    ).reset_index(drop=True)
    text = long.drop(index=150).sort_values("time", kind="stable").to_csv(index=False)
    said, out = run(f"{FORECAST} --id=shop", text)
    assert list(out) == list(long) and "No answer for 'stub'" in said
    found = {key: (rows.time.iloc[0], rounded(rows.x)[0]) for key, rows in out.groupby("shop")}
    assert found == {
        "a": ("2022-05-07 00:00:00", 120),
        "late": ("2022-05-07 00:00:00", 1090),
        "ended": ("2022-05-06 04:00:00", 2100),
    }
    assert sorted(rounded(run(f"{IMPUTE} --id=shop", text)[1].x)) == long.x.tolist()
    out = run(f"{DETECT} --id=shop", text)[1]
    assert out[list(long)].to_csv(index=False) == text
    assert set(out.shop[out.score != ""]) == {"a", "late", "ended"}


SHOPS = {"shop": np.repeat(["a", "b"], 24), "x": [*X, *(X + 100)]}
RANDOM = HOURS[0] + pd.to_timedelta(np.random.default_rng(0).exponential(600, 120).cumsum().round(), unit="s")
ADVISED = {
    "AM and PM": (FORECAST, table(time=HOURS[:24].strftime("%d/%m/%Y %I:%M:%S %p"), x=X), [25, 26, 27]),
    "dotted thousands": (
        FORECAST,
        table("\t", date=DAYS, x=[f"{990 + x:,}".replace(",", ".") for x in X]),
        [1015, 1016, 1017],
    ),
    "two shops": (FORECAST, table(date=[*DAYS] * 2, **SHOPS), [25, 26, 27, 125, 126, 127]),
    "shops by year": (FORECAST, table(year=[*(X + 1990)] * 2, **SHOPS), [25, 26, 27, 125, 126, 127]),
    "shops by day number": (FORECAST, table(**SHOPS, day=[*X] * 2), [25, 26, 27, 125, 126, 127]),
    "every time twice": (FORECAST, table(date=[*DAYS] * 2, x=SHOPS["x"]), [75, 76, 77]),
    "a word for missing": (IMPUTE, table(date=DAYS, x=np.where(X == 9, "Bad", X.astype(str))), X.tolist()),
    "decimal commas alone": (FORECAST, "x\n" + "".join(f"{x},5\n" for x in X), [25.5, 26.5, 27.5]),
    "spaces or thousands": (FORECAST, table(" ", step=X, x=X + 100), [125, 126, 127]),
    "two times": (FORECAST, table(ordered=DAYS, shipped=DAYS, x=X), [25, 26, 27]),
    "far horizon": ("forecast --horizon=5 --method=tcn", table(x=X[:10]), [11, 12, 13, 14, 15]),
    "no step": (IMPUTE, table(time=RANDOM, x=7), None),
}


@pytest.mark.parametrize("name", ADVISED)
def test_following_the_advice_solves_the_problem(name):
    command, text, expected = ADVISED[name]
    with pytest.raises(InputError) as refusal:
        run(command, text)
    option, value = re.search(r"[Ss]et (--[a-z-]+) to ('[^']+'|\d+)", str(refusal.value)).groups()
    out = run(f"{command} {option} {value}", text)[1]
    assert rounded(out.x) == (expected or [7] * len(out))


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")])
def test_running_out_of_memory_while_modelling_is_a_sentence(monkeypatch, error):
    def exhausted(*_):
        raise error

    monkeypatch.setattr(auto, "backtest", exhausted)
    with pytest.raises(InputError, match=r"in\.csv: there is not enough memory"):
        run(FORECAST, table(x=X))
