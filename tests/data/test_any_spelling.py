"""A random series, written in a random way, is read back as it was, or the message names what is unclear."""

import csv
import gzip
import io
import random
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from timesurl import read_table
from timesurl.errors import InputError

DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y", "%y/%m/%d"]
DAYS += ["%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a %d/%m/%Y", "%Y|%m|%d"]
CLOCKS = [" %H:%M", "T%H:%M:%S", " %I:%M %p", " %H:%M:%S.%f", "|%H:%M"]
STAMPS = [day + clock for day in DAYS for clock in CLOCKS if "|" not in day or "|" in clock]
STAMPS = [one for one in STAMPS if "T" not in one or one.startswith("%Y-")] + ["s", "ms"] * 4
SPELLINGS = {  # a bar parts columns
    "15min": STAMPS,
    "h": [*STAMPS, "%Y|%m|%d|%H", "%Y-%m-%d|%H", "%Y%m%d%H", "%Y%m%d|%H:%M", "%Y|%j|%H", "%m/%d/%Y %I %p"],
    "D": [*DAYS, "%Y%m%d", "s", "ms"],
    "B": [*DAYS, "%Y%m%d"],
    "W-MON": [*DAYS, "%G-W%V", "%GW%V"],
    "MS": [*DAYS, "%Y-%m", "%m/%Y", "%b %Y", "%Y %B", "%YM%m", "%Y%m", "%b-%y", "%Y|%m", "%Y|%B"],
    "QS": [*DAYS, "%YQ{q}", "%Y-Q{q}", "Q{q} %Y"],
}
PART_NAMES = {
    "%Y": "Year",
    "%m": "Month",
    "%B": "Month",
    "%d": "Day",
    "%j": "DOY",
    "%H": "Hour",
    "%H:%M": "Time",
}


def spelt(time, spelling):
    if spelling in ("s", "ms"):
        return [str(time.value // pd.Timedelta(1, spelling).value)]
    return time.strftime(spelling.format(q=time.quarter)).split("|")


def written(folder, draw):
    """The file, the frame that it holds, and the options that would settle any doubt."""
    freq = draw.choice(list(SPELLINGS))
    start = pd.Timestamp("1995-01-01") + pd.Timedelta(days=draw.randrange(5000))
    times = pd.date_range(start, periods=draw.randrange(30, 70), freq=freq)
    digits, scale = draw.choice([0, 1, 3, 6]), draw.choice([1, 400, 1e5])
    values = [[round(draw.gauss(0, scale), digits) for _ in range(2)] for _ in times]
    frame = pd.DataFrame(values, times, ["Temp °C", "débit"])
    frame.iloc[draw.randrange(len(frame)), 0] = np.nan
    absent = times[draw.sample(range(1, len(times) - 1), draw.choice([0, 2]))]
    frame.loc[absent] = np.nan
    spelling, decimal, grouped = draw.choice(SPELLINGS[freq]), draw.choice(".,"), draw.choice(["", ","])
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    rows = [
        spelt(time, spelling) + [f"{x:{grouped}.{digits}f}".translate(marks).replace("nan", "") for x in row]
        for time, *row in frame.drop(index=absent).itertuples()
    ]
    rows = draw.choice([rows, rows[::-1], draw.sample(rows, len(rows))])
    header = [PART_NAMES.get(part, "Date") for part in spelling.split("|")]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=draw.choice(",;\t|"), lineterminator=draw.choice(["\n", "\r\n"]))
    writer.writerows([[*header, *frame], *rows])
    data = text.getvalue().encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path = folder / draw.choice(["a.csv", "a.txt", "a.csv.gz", "a.zip"])
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.csv", data)
    else:
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    day = re.sub(r"[ T|]%[HI].*", "", spelling)  # a clock time needs no format
    return path, frame, {"decimal": decimal, "date_format": day}


@pytest.mark.parametrize("seed", range(80))
def test_the_same_frame_or_a_question(tmp_path, seed):
    path, frame, truth = written(tmp_path, random.Random(seed))
    given = {}
    while True:
        try:
            found = read_table(path, **given)
            break
        except InputError as error:
            asked = re.search(r"(ambiguous|thousands mark|not read as a time)\. Set `(\w+)`", str(error))
            assert asked and asked[2] not in given, error
            given[asked[2]] = truth[asked[2]]
            assert asked[1] == "not read as a time" or repr(given[asked[2]]) in str(error)
    # Without semicolons or any number below 1000, nothing in a file tells 1.250 from one and a quarter.
    if "as a decimal mark" in found.attrs["read"]:
        found = read_table(path, **given, decimal=truth["decimal"])
    pd.testing.assert_frame_equal(found, frame, check_exact=True, check_names=False, check_freq=False)
