"""Users' files: untidy ones give the clean file's result, and unclear ones a message."""

import re

import numpy as np
import pandas as pd
import pytest

from timesurl import read_table
from timesurl.data import limits
from timesurl.data.collection import Collection
from timesurl.data.files import reading
from timesurl.data.files.grid import advanced
from timesurl.data.files.options import Options
from timesurl.data.files.own import load_own
from timesurl.data.files.timeline import GriddedTable
from timesurl.errors import InputError

nan = np.nan
CLEAN = "time,flow,temp\n2024-01-30,1.5,1200\n2024-01-31,,1201.25\n2024-02-02,-3,7\n"
STEPS = ",".join(f"t{step}" for step in range(8))
EIGHT = ".5,1.5,2.5,3.5,4.5,5.5,6.5,7.5"


@pytest.fixture
def file(tmp_path):
    def write(content, name="a.csv"):
        if isinstance(content, np.ndarray):
            np.save(path := (tmp_path / name).with_suffix(".npy"), content)
        else:
            (path := tmp_path / name).write_bytes(content.encode())
        return path

    return write


def read_any(path, **keys):
    return reading.read_any(path, Options(**keys))


def read_collection(path, labels=None, **keys):
    return reading.read_collection(path, Options(**keys), labels)


def following(path, n, **keys):
    placed = reading.read_series(path, Options(**keys))
    return advanced(placed.times[-1:].repeat(n), np.arange(1, n + 1), placed.step)


def respelt(date_format):
    return re.sub(r"2024-..-..", lambda found: pd.Timestamp(found[0]).strftime(date_format), CLEAN)


def over(times):
    return "time,x\n" + "".join(f"{time},{at}\n" for at, time in enumerate(times))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1201", "1.201"),
        CLEAN.replace("1201.25", '"1,201.25"').replace(",-3", ",\u22123").replace(",,", ",N/A,"),
        CLEAN.replace("1201.25", '"$1,201.25"').replace("1.5", "1.5 %").replace(",,", ",Not Available,"),
        CLEAN.replace(",", ";").replace("1.5", "1,5\u00a0€").replace("1.25", "1,25").replace(";;", ";.;"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        "Boiler 3,,\nExported,2024-03-01\n\n" + CLEAN,
        CLEAN + "\nSource: boiler 3, hall 2, north, upper floor\n",
        CLEAN.replace("temp\n", "temp\n,l/min,°C\n"),
        CLEAN + "Total,-1.5,2408.25\nSource: boiler 3\n",
        CLEAN + ',-1.5,"2,408.25"\n',
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("temp\n", "temp\n,-,-\n"),
        CLEAN.replace("temp\n", "temp\nheight,2,10\n"),
        CLEAN.replace("temp\n", "temp\n#\n" + "# Measured in hall 2, north, upper floor, by hand\n" * 5),
        CLEAN.replace(",,", ",NaN,").replace(",", "   "),
        "Latitude,Longitude\n52.5,5.4\nObserved\n" + CLEAN + CLEAN.partition("\n")[2],
        "When,,Values\n" + CLEAN,
        re.sub(r"(?m)^(?=2024)", lambda found: f'"{found.start()}",', CLEAN),
        CLEAN.replace("temp", "temp,spare").replace("1200", "1200,"),
        "# comment\n" * 60 + CLEAN + CLEAN.partition("\n")[2] * 30,
        "time,flow,temp\n" + "".join(CLEAN.splitlines(True)[at] for at in (3, 1, 2, 1)),
        *map(respelt, ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%Y/%m/%d", "%d %b %Y", "%Y%m%d"]),
        respelt("%m/%d/%Y %I:%M %p"),
        respelt('"%B %d, %Y"'),
    ],
)
def test_untidy_tables_give_the_clean_result(file, text):
    for options in ({}, {"time": " TIME", "columns": ["Flow", "temp "]}):
        frame = read_table(file(text), **options)
        assert list(frame.columns) == ["flow", "temp"]
        assert frame.index.equals(pd.date_range("2024-01-30", periods=4))
        assert frame.index.name == "time"
        np.testing.assert_array_equal(frame, [[1.5, 1200], [nan, 1201.25], [nan, nan], [-3, 7]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (over(["01/02/2024", "01/03/2024"]), "line 2.*'01/02/2024' is ambiguous.*date_format"),
        (over(["13/02/24", "14/02/24"]), "ambiguous"),
        (over(["13/02/2024", "02/14/2024"]), "line 2.*another order on line 3"),
        (over(["2024-01-12", "2024-13-01"]), "line 3: '2024-13-01'"),
        (over(["2024-01-12 10:00Z", "2024-01-12 11:00"]), "line 3.*no time zone"),
        (over([1, 2, ""]), "line 4: column 'time' is empty"),
        (over([1, 2, 2]), "line 4.*repeated from line 3"),
        (over([1, 2, 3, 10**15]), "line 5.*4 rows would become"),
        (CLEAN + "later,1,2\n", "line 5: 'later'"),
        (CLEAN + ",1,2\n,3,4\n", "line 5: column 'time' is empty"),
        (CLEAN.replace("-3,", "broken,"), "line 4: 'broken' in column 'flow'"),
        (CLEAN.replace("-3,", "-inf,"), "line 4.*infinite"),
        (CLEAN.replace("-3,", ""), "line 4: the row has 2 cells"),
        (CLEAN.replace("-3,", "-3,5,"), "line 4: the row has 4 cells"),
        ("date,x,date,y\n2024-01-01,1,2023-05-01,2\n", "2 columns are named 'date'"),
        ("on,x,on,y\n2024-01-01,1,2023-05-01,2\n2024-01-02,1,2023-05-02,2\n", "'on', 'on.1' may be the time"),
        ("1 200\n1 350\n2 100\n", "`separator`"),
        (CLEAN.replace("2024-01-30", "2O24-01-30"), "line 2: '2O24-01-30'"),
        ("time,x,y\n1,1,5 kg\n2,2,6 kg\n", "line 2: '5 kg'"),
        ("time,x\n1,$5\n2,€6\n", "line 3: '€6'"),
        ('time,x\n1,"$1,234"\n2,$6\n', "line 2.*`decimal`"),
        ("date,hour,x\n2024-01-01,0,1\n2024-01-01,100,2\n", "line 3: 'hour' is out of range"),
        ("time;x\n1;1,234\n2;5\n", "line 2: '1,234'.*`decimal`"),
        ("time;x\n1;5\n2;1.234\n", "line 3: '1.234'.*`decimal`"),
        ("time;x\n1;1,5\n2;2.5\n", "line 3: '2.5'"),
        ("x\n1,5\n2,5\n", "`decimal`"),
        ('time,x,note\n1,1,"ok\n2,2,ok\n3,3,ok\n', "line 2: a quote is left open"),
        ("time;x\n1;5\n2;\0\n", "line 3.*not a number"),
        ("time,x\n", "no rows"),
        ("", "empty"),
    ],
)
def test_unclear_tables_name_the_cause(file, text, message):
    with pytest.raises(InputError, match=f"a.csv.*{message}"):
        read_table(file(text))


def test_columns_with_one_name_or_none_are_told_apart(file):
    frame = read_table(file(CLEAN.replace("temp", "flow")))
    pd.testing.assert_frame_equal(frame, read_table(file(CLEAN)).set_axis(["flow", "flow.1"], axis=1))
    assert "repeated name, or none, 'flow.1'" in frame.attrs["read"]
    frame = read_table(file("time,x,y,,\n1,2,3,4,5\n2,3,4,5,6\n"))
    assert frame.loc[2].to_dict() == {"x": 3, "y": 4, "": 5, "Unnamed.1": 6}


def test_one_row_may_continue_a_file_but_is_no_series(file):
    path = file(over([1]))
    assert read_table(path).x.to_dict() == {1: 0}
    with pytest.raises(InputError, match=r"a\.csv.*too short"):
        following(path, 1)


@pytest.mark.parametrize(("cell", "value"), [("1 234", 1234), ("5 %", 5)])
def test_a_space_within_a_number_parts_no_cells(file, cell, value):
    assert read_table(file("x\n" + f"{cell}\n" * 40)).to_dict("list") == {"x": [value] * 40}


def test_an_old_workbook_is_named(file):
    with pytest.raises(InputError, match=r"a\.xls: \.xls workbooks are not read\. Save the sheet as \.xlsx"):
        read_table(file("x", "a.xls"))


@pytest.mark.parametrize("digits", [2, 4])
def test_fractions_of_years_under_no_header_are_the_time(file, digits):
    years = (1990 + (np.arange(30) + 0.5) / 12).round(digits)
    frame = read_table(file("".join(f"{year} {at % 7:5.1f}\n" for at, year in enumerate(years))))
    assert frame["1"].to_dict() == dict(zip(years, np.arange(30) % 7, strict=True))


def test_options_settle_what_is_ambiguous(file):
    path = file("time;x\n01/02/2024;1,234\n01/03/2024;5\n")
    for date_format, decimal, x, then in (
        ("%d/%m/%Y", ",", 1.234, "2024-04-01"),
        ("%m/%d/%Y", ".", 1234, "2024-01-04"),
    ):
        assert read_table(path, date_format=date_format, decimal=decimal).x.tolist() == [x, 5]
        assert following(path, 1, date_format=date_format, decimal=decimal)[0] == pd.Timestamp(then)
    assert read_table(file("x\n1,5\n2,5\n"), decimal=",").x.tolist() == [1.5, 2.5]
    assert read_table(file(over([0, 60])), date_format="unix").index[1].minute == 1
    assert read_table(file("time  x\n 1  5 \n 2  6\n"), separator="space").x.tolist() == [5, 6]
    found = read_table(file("time,x\n1,Bad\n2,-999.0\n3,4\n"), missing=["Bad", -999])
    np.testing.assert_array_equal(found.x, [nan, nan, 4])


@pytest.mark.parametrize(
    "freq", ["250ms", "15min", "D", "B", "W", "28D", "MS", "ME", "BME", "QS", "QE", "YS"]
)
def test_the_grid_is_filled_and_continued(file, freq):
    times = pd.date_range("2023-01-02 09:00", periods=33, freq=freq)
    path = file(over(times[:30].delete([4, 5, 17])))
    assert read_table(path).index.equals(times[:30])
    assert following(path, 3).equals(times[30:])
    assert np.flatnonzero(read_table(path).x.isna()).tolist() == [4, 5, 17]


def test_numeric_jittered_and_absent_times(file):
    path = file(over([0.1, 0.2, 0.3, 0.5]))
    np.testing.assert_allclose([*read_table(path).index, *following(path, 1)], np.arange(1, 7) / 10)
    assert read_table(file(over([0, 15, 31, 46, 62, 93]))).x.notna().tolist() == [1, 1, 1, 1, 1, 0, 1]
    path = file('x\n5\n""\n7\n')
    assert (read_table(path).index.name, following(path, 2).tolist()) == (None, [3, 4])


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["0,5", "1,0", "1,5"], [0.5, 1, 1.5]),
        (["1,0", "2,0", "3,0"], [1, 2, 3]),
        (["1.000", "2.000", "3.000"], [1000, 2000, 3000]),
        (["999", "1 000", "1 001"], [999, 1000, 1001]),
    ],
)
def test_numeric_times_follow_the_files_decimal_mark(file, times, expected):
    path = file("time;x\n" + "".join(f"{time};0,25\n" for time in times))
    assert read_table(path).index.tolist() == expected


@pytest.mark.parametrize("cell", ["Total", "NaN", "n/a"])
def test_a_word_among_numeric_times_names_its_line(file, cell):
    with pytest.raises(InputError, match=f"a.csv, line 4: '{cell}' in column 'time'"):
        read_table(file(over([1, 2, cell, 4])))


def test_a_label_that_changes_within_a_series_is_named(file):
    rows = "id,time,x,label\np,1,5,{}\np,2,6,{}\nq,1,7,{}\n"
    assert read_table(file(rows.format("worn", "", "new"))).attrs["labels"] == {"p": "worn", "q": "new"}
    flags = read_table(file(rows.format(0, 1, 0)))
    assert "labels" not in flags.attrs and "no classes" not in flags.attrs["read"]
    misspelt = read_table(file(rows.format("worn", "Worn", "new")))
    note = "Took no classes from 'label': line 3: series 'p' has two labels, 'worn', 'Worn'."
    assert "labels" not in misspelt.attrs and misspelt.attrs["read"].endswith(note)


def test_summer_time_and_a_separate_clock_column(file):
    times = pd.date_range("2024-10-27", periods=6, freq="h", tz="Europe/Berlin")
    assert (read_table(file(over(times))).index == times).all()
    path = file("Date,Time,x\n2024-01-01,23:00,1\n2024-01-02,00:00,2\n")
    assert following(path, 1)[0] == pd.Timestamp("2024-01-02 01:00")


def test_labels_follow_their_rows(file):
    found = read_any(file(",t,x,Fault,note\n0,4,1,TRUE,=1+1\n1,1,2,0,a\n2,2,3,no,\n"), label="fault")
    assert found.roles.values == ["x"]
    assert (found.ticks.tolist(), found.flags("Fault").tolist()) == ([0, 1, 3], [False, False, True])
    with pytest.raises(InputError, match="line 3: the label '2'"):
        read_any(file("x,y\n1,0\n1,2\n"), label="y").flags("y")


def test_parquet_keeps_its_types_and_index(file, tmp_path):
    clean = read_table(file(CLEAN))
    clean.dropna(how="all").to_parquet(path := tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(read_table(path), clean)
    with pytest.raises(InputError, match="not a readable Parquet"):
        read_table(file(CLEAN, "b.parquet"))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("label,t0,t1,t2\n01,1,,3\nNA,4,5,\n", "a.csv"),
        ("t0,t10,t2,Class\n1,3,,01\n4,,5,NA\n", "a.csv"),
        ("label,0,1,2\n01,1,,3\nNA,4,5,\n", "a.tsv"),
        ("01\t1\tNaN\t3\t\nNA\t4\t5\n", "a.tsv"),
        ('"01"\t1,0\tn/a\t3\nNA\t4\t5\n', "a.tsv"),
        ("id,time,x,label\np,3,3,01\nq,7,4,NA\np,1,1,01\nq,8,5,NA\n", "a.csv"),
    ],
)
def test_layouts_of_many_series(file, content, name):
    found = read_collection(file(content, name))
    np.testing.assert_array_equal(found.values[:, :, 0], [[1, nan, 3], [4, 5, nan]])
    assert found.labels.tolist() == ["01", "NA"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN, "one series over time"),
        ("id,time,x,label\np,1,1,a\np,2,1,b\n", "line 3: series 'p' has two labels"),
        ("label,t0,t1,t2\na,1,x,3\n", "line 2: 'x'"),
        ("label,t0,t1\n,1,2\nb,1,2\n", "line 2: column 'label' is empty"),
        ("weight,t0,t1,t2,label\n70,1,2,3,a\n", "'weight' is not named like"),
        ("label,t0,t1\n" + "walk,1,2\n" * 3 + "Walk,1,2\n", "series 4 has the class 'Walk'"),
        ("1,0.5,0.5\n2,0.5,0.5\n", "whole numbers"),
    ],
)
def test_unclear_collections_name_the_cause(file, text, message):
    with pytest.raises(InputError, match=message):
        read_collection(file(text))


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        (CLEAN, "a.csv", GriddedTable),
        ("flow,temp\n1,2\n3,4\n", "a.csv", GriddedTable),
        ("id,time,x\n1,5,1\n2,6,1\n", "a.csv", GriddedTable),
        ("id,time,x\na,5,1\na,6,1\nb,5,1\n", "a.csv", Collection),
        (f"{STEPS}\n" + f"{EIGHT}\n" * 20, "a.csv", Collection),
        (f"1,{EIGHT}\n2,{EIGHT}\n".replace(",", "\t"), "a.tsv", Collection),
        (np.ones(5), "a", GriddedTable),
        (np.ones((5, 9)), "a", Collection),
        (np.ones((9, 5, 2)), "a", Collection),
        (np.ones((9, 5)), "a", None),
        ("s1,s2\n1,2\n3,4\n5,6\n", "a.csv", None),
        ("1\t2\t3\n2\t4\t5\n3\t4\t5\n", "a.tsv", None),
    ],
)
def test_read_any_asks_where_the_layout_is_not_evident(file, content, name, expected):
    path = file(content, name)
    if expected:
        assert isinstance(read_any(path), expected)
        return
    with pytest.raises(InputError, match="`layout`"):
        read_any(path)
    assert isinstance(read_any(path, layout="rows"), Collection)
    assert isinstance(read_any(path, layout="columns"), GriddedTable)


def test_a_class_has_one_spelling(file):
    found = read_collection(file("label,t0,t1\n1.0,1,2\n1,1,2\ne\u0301,1,2\n"))
    assert found.labels.tolist() == ["1", "1", "\u00e9"]


def test_an_evenly_rising_first_column_is_the_time(file):
    path = file("seconds,flow\n" + "".join(f"{step / 2},{step % 3}\n" for step in range(10)))
    assert following(path, 1).tolist() == [5]
    assert read_table(path, columns=["seconds", "flow"]).shape == (10, 2)


def test_pickles_are_refused(file):
    pickled = file(np.array([{}, {}], dtype=object), "objects")
    for arguments in ({"path": pickled}, {"path": file(np.ones((2, 3))), "labels": pickled}):
        with pytest.raises(InputError, match="pickled objects are never loaded"):
            read_collection(**arguments)


def test_limits(file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 20)
    padded = file("@data\n" + "1,2,3,4,5,6,7,8\n1\n1\n", "a.ts")
    for path in (padded, file(np.ones((3, 7))), file(over(range(11))), file(over([1, 2, 30]), "b.csv")):
        with pytest.raises(InputError, match="limit is 20"):
            read_any(path)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="bytes, and the limit is 10"):
        read_any(file(CLEAN))


def test_own_labelled_arrays(file):
    spec = {
        "train": file(np.ones((2, 3)), "train"),
        "test": file(np.ones((2, 5, 1)), "test"),
        "train_labels": file(np.array([1.0, 2.0]), "classes"),
        "test_labels": file("label\n2\n1\n", "classes.txt"),
    }
    data = load_own("pumps", "labelled", spec)
    assert data.train.shape == data.test.shape == (2, 5, 1)
    assert (data.train_labels.tolist(), data.test_labels.tolist()) == (["1", "2"], ["2", "1"])
    for change, message in (
        ({"train_labels": file("1\n1\n", "one.txt")}, "only one class"),
        ({"test_labels": file("a\nb\n", "other.txt")}, "none of its classes"),
        ({"test_labels": file("1\n", "few.txt")}, "1 labels for 2 series"),
        ({"test_labels": None}, "test file has no class labels"),
        ({"test": file(np.ones((2, 5, 2)), "wide")}, "1 channels and the test file has 2"),
    ):
        with pytest.raises(InputError, match=message):
            load_own("pumps", "labelled", spec | change)


def test_test_channels_are_matched_by_name(file):
    rows = "p,1,2,a\np,1,2,a\nq,1,2,b\n"
    spec = {"train": file("id,x,y,label\n" + rows), "test": file("id,Y,X,label\n" + rows, "b.csv")}
    assert load_own("pumps", "labelled", spec).test[0, 0].tolist() == [2, 1]


def test_a_long_table_serves_forecasting_and_detection(file):
    rows = [
        f"{key},2024-01-{day:02},{day * scale},{int(day == 9)}\n"
        for day in range(1, 21)
        for key, scale in (("a", 1), ("b", 2))
    ]
    del rows[3]
    spec = {"path": file("site,day,kw,alarm\n" + "".join(rows)), "id": "site", "label": "alarm"}
    long = load_own("grid", "long", spec | {"target": "B"})
    assert (long.columns, long.target, long.train_end, long.valid_end) == (("a", "b"), "b", 12, 16)
    np.testing.assert_array_equal(long.values[:3], [[1, 2], [2, nan], [3, 6]])
    assert long.times[-1] == pd.Timestamp("2024-01-20")
    anomalies = load_own("grid", "anomaly", spec)
    b = anomalies.series[1]
    assert (anomalies.delay, b.name, b.ticks[:3].tolist(), b.values[b.labels].tolist()) == (
        7,
        "b",
        [0, 2, 3],
        [18],
    )
    with pytest.raises(InputError, match="set `target`"):
        load_own("grid", "long", spec)
    with pytest.raises(InputError, match="too short"):
        load_own("grid", "long", {"path": file(over(range(5)))})


@pytest.mark.parametrize("spelling", ["Café\xa0Nord", "Café  Nord", "Cafe\u0301 Nord"])
def test_ids_that_look_the_same_are_one_id(file, spelling):
    ids = [spelling, "Café Nord", "Café Nord", "café nord", "café nord", "café nord"]
    rows = "".join(f"{key},2024-01-{13 + at % 3},{at}\n" for at, key in enumerate(ids))
    sales = read_table(file("shop,day,sales\n" + rows), id="shop").sales
    assert sales.groupby("shop").agg(list).to_dict() == {"Café Nord": [0, 1, 2], "café nord": [3, 4, 5]}


def test_a_long_series_from_an_array(file):
    data = load_own("x", "long", {"path": file(np.arange(40).reshape(20, 2)), "target": 1})
    assert (data.values.shape, data.target, data.times) == ((20, 2), "1", None)
