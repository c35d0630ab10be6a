"""The catalogue, and the built-in sets read from small files in their upstream layouts."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from timesurl.data.builtin.catalogue import CATALOGUE, archive, unavailable
from timesurl.data.builtin.download import ensure
from timesurl.data.builtin.load import load
from timesurl.data.builtin.locations import ARCHIVE_SETS_IN_AEON, YAHOO_FILES
from timesurl.errors import InputError


def test_catalogue_covers_both_archives_and_the_papers_series():
    assert (len(archive("UCR")), len(archive("UEA"))) == (128, 30)
    assert Counter(entry.kind for entry in CATALOGUE.values()) == {"labelled": 158, "long": 6, "anomaly": 4}
    assert CATALOGUE["ETTm1"].horizons == (24, 48, 96, 288, 672)


def test_planning_and_loading_import_nothing_heavy(tmp_path):
    program = """
import sys
from timesurl.data.builtin.download import ensure
ensure("GunPoint", sys.argv[1])
print(sorted({"numpy", "pandas", "pooch", "aeon"} & set(sys.modules)))
from timesurl.data.builtin import load
from timesurl.data.files import own
load.load("GunPoint", sys.argv[1])
print(sorted({"pooch", "aeon", "pydantic", "tables"} & set(sys.modules)))
"""
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    assert output.split() == ["[]", "[]"]


@pytest.mark.parametrize("name", ARCHIVE_SETS_IN_AEON)
def test_sets_inside_aeon_have_the_catalogues_shapes(name, tmp_path):
    entry, data = CATALOGUE[name], load(name, tmp_path)
    assert data.train.shape == (entry.n_train, entry.length, entry.channels)
    assert data.test.shape == (entry.n_test, entry.length, entry.channels)
    assert len(set(data.train_labels)) == entry.classes
    assert np.isnan(data.train).any() == entry.variable


def test_demo_series(tmp_path):
    daphnet, (kdd,) = load("Daphnet", tmp_path), load("KDD-135", tmp_path).series
    assert (daphnet.values.shape, daphnet.times) == ((7040, 9), None)
    assert (daphnet.train_end, daphnet.valid_end) == (4224, 5632)
    assert np.flatnonzero(kdd.labels).min() > len(kdd.labels) // 2


def test_ett_is_split_into_months_and_left_in_raw_units(tmp_path):
    (tmp_path / "ett").mkdir()
    times = pd.date_range("2016-07-01", periods=14500, freq="h", name="date")
    frame = pd.DataFrame(dict.fromkeys([*"abcdef", "OT"], np.arange(14500)), index=times)
    frame.to_csv(tmp_path / "ett/ETTh1.csv")
    data = load("ETTh1", tmp_path)
    assert (data.train_end, data.valid_end, data.values[-1, -1]) == (12 * 720, 16 * 720, 20 * 720 - 1)
    frame[:100].to_csv(tmp_path / "ett/ETTh1.csv")
    with pytest.raises(InputError, match=r"ETTh1.csv is not the published ETTh1.*\(100, 7\)"):
        load("ETTh1", tmp_path)


def test_weather_dates_are_month_first(tmp_path, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "Weather", replace(CATALOGUE["Weather"], length=2, channels=1))
    (tmp_path / "weather").mkdir()
    (tmp_path / "weather/WTH.csv").write_text("date,WetBulbCelsius\n1/1/2010 23:00,1\n1/2/2010 0:00,2\n")
    assert load("Weather", tmp_path).times[1] == pd.Timestamp("2010-01-02")


def test_electricity_is_summed_to_hours_without_late_clients(tmp_path, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "Electricity", replace(CATALOGUE["Electricity"], length=240, channels=2))
    times = pd.date_range("2011-01-01 00:15", "2012-01-11 00:00", freq="15min")
    row = np.arange(len(times))
    clients = {"MT_001": row + 0.5, "MT_002": 1.0 * (row >= 4 * 8921), "MT_003": 1.0 * (row >= 4 * 8921 - 1)}
    (tmp_path / "electricity").mkdir()
    pd.DataFrame(clients, index=times).to_csv(tmp_path / "electricity/LD2011_2014.txt", sep=";", decimal=",")
    data = load("Electricity", tmp_path)
    assert data.columns == ("MT_001", "MT_003")
    assert data.times[0] == pd.Timestamp("2012-01-01")
    assert data.values[0, 0] == sum(4 * 8760 + quarter + 0.5 for quarter in range(4))  # 00:15 to 01:00


def test_yahoo_is_unavailable_until_all_its_files_are_there(tmp_path):
    assert "not available" in unavailable("Yahoo", tmp_path)
    assert unavailable("KPI", tmp_path) is None
    for call in (ensure, load):
        with pytest.raises(InputError, match="request access"):
            call("Yahoo", tmp_path)
    for name in (*YAHOO_FILES, "A3Benchmark/A3Benchmark_all.csv"):
        header = "timestamp,value,is_anomaly" if name < "A3" else "timestamps,value,anomaly"
        (tmp_path / "yahoo" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "yahoo" / name).write_text(f"{header}\n3600,1.5,0\n7200,2,1\n18000,3,0\n")
    data = load("Yahoo", tmp_path)
    assert (unavailable("Yahoo", tmp_path), len(data.series), data.delay) == (None, 367, 3)
    assert data.series[-1].ticks.tolist() == [0, 1, 4]
    assert data.series[-1].labels.tolist() == [False, True, False]


def test_absent_and_unknown_sets_are_named(tmp_path):
    with pytest.raises(InputError, match="files of Beef are not in"):
        load("Beef", tmp_path)
    with pytest.raises(InputError, match="'Beaf'"):
        ensure("Beaf", tmp_path)
