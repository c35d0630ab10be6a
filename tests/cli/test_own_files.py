import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from timesurl.cli import app
from timesurl.errors import InputError

STEPS = np.arange(600)
NOISE = np.random.default_rng(0).normal(0, 0.02, (2, 600))
BOILER = pd.DataFrame(
    {
        "Zeit": pd.date_range("2024-03-01", periods=600, freq="h"),
        "Temp °C": 500 + 40 * (np.sin(STEPS * np.pi / 12) + NOISE[0]),
        "=flow": 0.1 * (np.cos(STEPS * np.pi / 12) + NOISE[1]),
    }
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BOILER.to_csv("boiler.csv", index=False)
    kinds = np.repeat(["calm", "=loud"], 8 * 20)
    pumps = pd.DataFrame({"pump": np.repeat([f"p{n}" for n in range(16)], 20), "t": np.tile(STEPS[:20], 16)})
    pumps["x"], pumps["y"] = NOISE[0, :320] + 5 * (kinds == "=loud") * (-1) ** STEPS[:320], NOISE[1, :320]
    pumps.assign(kind=kinds).to_csv("pumps.csv", index=False)
    pumps[["y", "pump", "t", "x"]].to_csv("new.csv", index=False)
    return tmp_path


def timesurl(line):
    return CliRunner().invoke(app, [*line.split(), "--steps=2"], catch_exceptions=False).stdout


PUMPS = "--id=pump --time=t"


def test_fit_then_embed_matches_channels_by_name(folder):
    timesurl(f"fit pumps.csv {PUMPS} --label=kind -o model.safetensors --plot")
    timesurl(f"embed pumps.csv {PUMPS} --label=kind -o direct.csv --plot")
    timesurl(f"embed new.csv {PUMPS} --model=model.safetensors -o reused.npy")
    table = pd.read_csv("direct.csv")
    assert table.shape == (16, 322) and table.loc[15, ["pump", "kind"]].tolist() == ["p15", "'=loud"]
    np.testing.assert_allclose(table.iloc[:, 2:], np.load("reused.npy"), atol=1e-5)
    assert (folder / "model.png").exists() and (folder / "direct.png").exists()
    output = timesurl(f"classify pumps.csv new.csv {PUMPS} --label=kind --model=model.safetensors -o out.csv")
    assert "your model" in output and pd.read_csv("out.csv").predicted.tolist() == table.kind.tolist()
    with pytest.raises(InputError, match=r"new\.csv: it has 1 channel\(s\), but the model has 2"):
        timesurl(f"embed new.csv {PUMPS} --column=x --model=model.safetensors -o out.csv")


def test_embed_gives_one_series_a_vector_per_row():
    BOILER.drop(index=5).to_parquet("boiler.parquet")
    timesurl("embed boiler.parquet -o out.parquet")
    table = pd.read_parquet("out.parquet")
    assert table.shape == (599, 321) and table.Zeit.tolist() == BOILER.Zeit.drop(index=5).tolist()


@pytest.mark.parametrize(("new", "rows"), [("", 4), ("new.csv", 16)])
def test_classify(new, rows):
    output = timesurl(f"classify pumps.csv {new} {PUMPS} --label=kind -o out.csv --plot")
    assert ("4 held-out series" in output) == (not new) and "minirocket" in output
    assert pd.read_csv("out.csv").predicted.tolist() == ["calm"] * (rows // 2) + ["'=loud"] * (rows // 2)


@pytest.mark.parametrize("method", ["timesurl", "timesurl-plus", "linear"])
def test_forecast_continues_the_users_times_and_units(method):
    BOILER[:-24].iloc[::-1].to_csv("past.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    output = timesurl(f"forecast past.csv --horizon=24 --method={method} -o out.csv --plot")
    table = pd.read_csv("out.csv", parse_dates=["Zeit"])
    assert list(table) == ["Zeit", "Temp °C", "'=flow"] and table.Zeit.tolist() == BOILER.Zeit[-24:].tolist()
    assert np.abs(table["Temp °C"] - BOILER["Temp °C"][-24:].values).mean() < 6
    assert "autoregression" in output and "last-value" in output


def test_impute_fills_cells_and_timestamps_and_touches_nothing_else():
    holed = BOILER.assign(note="ok", constant=1.5)
    holed.loc[[0, 77, 300, 599], "Temp °C"] = np.nan
    holed.drop(index=[200, 201]).to_csv("holed.csv", index=False)
    assert "interpolation" in timesurl("impute holed.csv -o out.csv --plot")
    table = pd.read_csv("out.csv", float_precision="round_trip")
    kept = holed["Temp °C"].drop(index=[200, 201]).dropna()
    assert table["Temp °C"][kept.index].tolist() == kept.tolist() and table.note[5] == "ok"
    assert np.abs(table["Temp °C"] - BOILER["Temp °C"]).max(skipna=False) < 30
    assert (table.constant == 1.5).all()


def test_detect_alarms_at_a_spike():
    spiked = BOILER.assign(fault=(STEPS == 450).astype(int))
    spiked.loc[450, "Temp °C"] += 900
    spiked.to_csv("spiked.csv", index=False)
    output = timesurl("detect spiked.csv --label=fault -o out.csv --plot")
    table = pd.read_csv("out.csv")
    assert table.score.idxmax() == 450 and table.loc[450, "Temp °C alarm"] == table.alarm[450] == 1
    assert "Found 1 of 1 labelled windows" in output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forecast short.csv -o out.csv", r"short\.csv: the series is too short"),
        ("impute short.csv", "name the file to write"),
        ("detect short.csv -o out.csv", r"short\.csv: the series is too short"),
        ("impute boiler.csv -o ./boiler.csv", "would overwrite an input"),
        ("embed boiler.csv -o out.xlsx", "must end in"),
        ("forecast boiler.csv --method=dtw -o out.csv", "forecasting needs"),
        ("forecast boiler.csv --method=linaer -o out.csv", "did you mean 'linear'"),
        (f"classify new.csv {PUMPS} -o out.csv", "no classes"),
        (f"classify calm.csv {PUMPS} --label=kind -o out.csv", "only one class"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(folder, line, message):
    BOILER[:6].drop(index=3).to_csv("short.csv", index=False)
    pd.read_csv("pumps.csv")[:160].to_csv("calm.csv", index=False)
    with pytest.raises(InputError, match=message):
        timesurl(line)
    assert not list(folder.glob("out.*"))


def test_help_and_errors_from_the_real_command():
    code = (
        "import sys, timesurl.cli; assert not {'numpy', 'pydantic'} & set(sys.modules); timesurl.cli.main()"
    )
    assert "forecast" in subprocess.check_output([sys.executable, "-c", code, "--help"], text=True)
    failed = subprocess.run([sys.executable, "-c", code, "status"], capture_output=True, text=True)
    assert (
        failed.returncode == 1 and failed.stderr.startswith("error: ") and "has not been run" in failed.stderr
    )
