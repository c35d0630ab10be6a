"""The readers of `.ts`, `.tsv` and `.arff`."""

import numpy as np
import pytest

from timesurl.data.builtin.download import ensure
from timesurl.data.formats import READERS
from timesurl.errors import InputError


@pytest.mark.parametrize(
    ("name", "suffix"),
    [
        ("JapaneseVowels", ".ts"),
        ("PickupGestureWiimoteZ", ".ts"),
        ("BasicMotions", ".ts"),
        ("BasicMotions", ".arff"),
        ("GunPoint", ".arff"),
        ("GunPoint", ".tsv"),
    ],
)
def test_readers_agree_with_aeon(name, suffix, tmp_path):
    from aeon.datasets import load_from_ts_file

    path = ensure(name, tmp_path)[0]
    series, labels = load_from_ts_file(str(path))
    ours = READERS[suffix](path.with_suffix(suffix))
    assert [label.lower() for label in ours.labels] == list(labels)  # aeon lowers the case
    for padded, theirs in zip(ours.values, series, strict=True):
        np.testing.assert_allclose(padded[: theirs.shape[1]], theirs.T, atol=1e-6)
        assert np.isnan(padded[theirs.shape[1] :]).all()


def test_ts_with_gaps_uneven_channels_and_any_header_case(tmp_path):
    path = tmp_path / "a.ts"
    path.write_bytes(b"\xef\xbb\xbf#note\r\n@CLASSLABEL True A b\r\n@Data\r\n1,?,3:4,5:A\r\n\r\n6:7:b\r\n")
    found = READERS[".ts"](path)
    nan = np.nan
    np.testing.assert_array_equal(
        found.values, [[[1, 4], [nan, 5], [3, nan]], [[6, 7], [nan, nan], [nan, nan]]]
    )
    assert found.labels.tolist() == ["A", "b"]


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".ts", "1,2:a\n", "no @data"),
        (".ts", "@classLabel true a\n@data\n", "no series"),
        (".ts", "@classLabel true a\n@data\n1,x:a\n", "line 3.*'x'"),
        (".ts", "@classLabel true a\n@data\n1,2:3,4:a\n1,2:3,4", "line 4.*label"),
        (".ts", "@classLabel true a\n@data\n1,2:3,4:a\n1,2:a", "series 2 has 1 channels"),
        (".ts", "@timeStamps true\n@data\n(0,1):a", "time stamps"),
        (".tsv", "1\t2\tinf\n", "infinite"),
        (".arff", "@attribute a numeric\n@attribute c {x}\n@data\n1,2,x\n", "line 4: 3 values for 2"),
    ],
)
def test_faults_are_named(suffix, text, message, tmp_path):
    (path := tmp_path / f"a{suffix}").write_text(text)
    with pytest.raises(InputError, match=message):
        READERS[suffix](path)


@pytest.mark.parametrize(("suffix", "layout"), [(".ts", "@data\n{}\n"), (".tsv", "a\t{}\n")])
@pytest.mark.parametrize("last", ["NaN", "-0", "?", " 1.5"])
def test_long_lines_give_the_bits_that_float_gives(suffix, layout, last, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-320, 300, 2000)
    cells = [f"{value:.{digits}e}" for value, digits in zip(values, rng.integers(0, 25, 2000), strict=True)]
    cells += ["9007199254740993", "2.4703282292062328e-324", last]  # halfway between two floats, or nearly
    (path := tmp_path / f"a{suffix}").write_text(
        layout.format(("," if suffix == ".ts" else "\t").join(cells))
    )
    expected = np.array([float(cell.replace("?", "nan")) for cell in cells])
    assert READERS[suffix](path).values.tobytes() == expected.tobytes()


def test_a_fault_in_a_long_line_is_named(tmp_path):
    (path := tmp_path / "a.ts").write_text("@data\n" + "1.5," * 2000 + "x\n")
    with pytest.raises(InputError, match=r"line 2.*'x'"):
        READERS[".ts"](path)
