"""Downloads, against a server on loopback."""

import hashlib
import io
import re
import threading
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from urllib.parse import urlsplit
from uuid import UUID

import pandas as pd
import pytest

from timesurl.data.builtin import fetching, sources
from timesurl.data.builtin.catalogue import CATALOGUE
from timesurl.data.builtin.download import ensure
from timesurl.data.builtin.fetching import DownloadError
from timesurl.data.builtin.load import differences, load
from timesurl.data.builtin.locations import KPI_7_IDS

UCR = urlsplit(sources.UCR_URL).path
TSV = "1\t0.5\t1\t2\n2\t3\t4\t5\n"


class Handler(BaseHTTPRequestHandler):
    """Gives each path's replies in turn, the last one for ever: bytes, a status, "stall" or "cut"."""

    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.agent = self.headers["User-Agent"]
        replies = self.server.replies.get(self.path, [404])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if isinstance(reply, int):
            self.send_error(reply)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply) if isinstance(reply, bytes) else 1000))
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else b"PK")
        if reply == "stall":
            self.server.closing.wait()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.asked, server.closing = {}, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("TIMESURL_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(fetching, "FIRST_PAUSE_SECONDS", 0)
        for name in ("Beef", "Coffee", "Libras"):
            small = replace(CATALOGUE[name], n_train=2, n_test=2, length=3, channels=1)
            monkeypatch.setitem(CATALOGUE, name, small)
        yield server
        server.closing.set()
        server.shutdown()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def ucr_zip(text=TSV, **more):
    names = [f"{name}/{name}_{split}.tsv" for name in ("Beef", "Coffee") for split in ("TRAIN", "TEST")]
    return zipped({f"UCRArchive_2018/{name}": text for name in names} | more)


def kept(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and path.parent.name != ".locks")


def test_the_ucr_zip_is_fetched_once_for_callers_at_the_same_time(server, tmp_path):
    server.replies[UCR] = [ucr_zip()]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda name: ensure(name, tmp_path), ["Beef", "Coffee"] * 2))
    assert server.asked == [UCR]
    assert found[0] == [tmp_path / "ucr/Beef/Beef_TRAIN.tsv", tmp_path / "ucr/Beef/Beef_TEST.tsv"]
    assert load("Coffee", tmp_path).test[:, 0, 0].tolist() == [0.5, 3]


def test_requests_name_this_package(server, tmp_path):
    server.replies[UCR] = [ucr_zip()]
    ensure("Beef", tmp_path)
    assert server.agent == f"timesurl/{version('timesurl')}"


def test_passing_faults_are_retried(server, tmp_path):
    server.replies[UCR] = [429, "cut", 503, ucr_zip()]
    assert ensure("Beef", tmp_path)[0].read_text() == TSV


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        (404, "answered 404", 1),
        (429, "answered 429", 4),
        ("cut", "cut short", 4),
        ("stall", "timed out", None),
        (b"\n<!DOCTYPE html><p>Sign in", "web page", 4),
        (ucr_zip()[:-40], "not a complete zip", 4),
        (ucr_zip(**{"../../escaped": "x"}), "outside its own folder", 1),
        (zipped({"other": "x"}), "no item named", 1),
        (ucr_zip(TSV + TSV), r"\(4, 3, 1\), not \(2, 3, 1\)", 1),
        (ucr_zip(TSV[:-3]), "last line is cut short", 1),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_a_failed_download_names_its_cause_and_keeps_nothing(
    server, tmp_path, monkeypatch, reply, message, requests
):
    if reply == "stall":
        monkeypatch.setattr(fetching, "TIMEOUT_SECONDS", 0.05)
    server.replies[UCR] = [reply]
    with pytest.raises(DownloadError, match=f"Beef: .*{message}"):
        ensure("Beef", tmp_path / "data")
    assert requests is None or len(server.asked) == requests
    assert kept(tmp_path) == []


def test_only_the_absent_split_is_fetched(server, tmp_path):
    text = "@classLabel true a b\n@data\n1,2,3:a\n4,5,6:b\n"
    server.replies["/records/11206239/files/Libras_TEST.ts"] = [text.encode()]
    (tmp_path / "uea/Libras").mkdir(parents=True)
    (tmp_path / "uea/Libras/Libras_TRAIN.ts").write_text(text.replace("1,", "9,"))
    assert ensure("Libras", tmp_path) == ensure("Libras", tmp_path)
    assert len(server.asked) == 1
    assert load("Libras", tmp_path).train[0, 0, 0] == 9


@pytest.fixture
def offer(server, monkeypatch):
    """Serves a UEA set that the catalogue lists with 2 and 2 series, of 2 channels and up to 3 steps."""

    def serve(name, train, test):
        entry = replace(CATALOGUE[name], n_train=2, n_test=2, length=3, channels=2)
        monkeypatch.setitem(CATALOGUE, name, entry)
        for split, lines in (("TRAIN", train), ("TEST", test)):
            url = sources.UEA_URL.format(record=entry.zenodo_record, file=f"{name}_{split}.ts")
            server.replies[urlsplit(url).path] = [f"@classLabel true a\n@data\n{lines}".encode()]

    return serve


def lines(*lengths):
    return "".join(f"{','.join('1' * length)}:{','.join('2' * length)}:a\n" for length in lengths)


@pytest.mark.parametrize(
    ("name", "train", "test", "note"),
    [
        ("InsectWingbeat", lines(1, 2), lines(3, 2), "^$"),
        (
            "InsectWingbeat",
            lines(1, 2),
            lines(9, 2),
            r"with series of up to 9 steps \(the catalogue has 3\),",
        ),
        ("SpokenArabicDigits", lines(1, 1), lines(1, 1), "up to 1 steps"),
        ("CharacterTrajectories", lines(1, 2, 3), lines(2), r"3 training and 1 test series \(.* 2 and 2\),"),
        ("CharacterTrajectories", lines(6), lines(2, 2, 2), "1 training and 3 test .* and series of up to 6"),
    ],
)
def test_another_release_of_a_variable_set_is_kept_and_described(offer, tmp_path, name, train, test, note):
    offer(name, train, test)
    ensure(name, tmp_path)
    assert re.search(note, differences(name, load(name, tmp_path)))


@pytest.mark.parametrize(
    ("name", "train", "test", "message"),
    [
        ("CharacterTrajectories", lines(3, 2), lines(3), r"TEST.*\(1, 3, 2\), not \(2, 3, 2\)"),
        ("CharacterTrajectories", lines(3, 2), lines(3, 3)[:-5], "does not end in ':' and a label"),
        ("CharacterTrajectories", lines(3, 2), lines(3, 3)[:-7], "has 1 channels"),
        ("CharacterTrajectories", "1:a\n2:a\n", "1:a\n2:a\n", r"\(2, 1, 1\), not \(2, 1, 2\)"),
        ("SpokenArabicDigits", lines(1, 2, 3), lines(2), r"\(3, 3, 2\), not \(2, 3, 2\)"),
        ("Cricket", lines(4, 4), lines(4, 4), r"\(2, 4, 2\), not \(2, 3, 2\)"),
    ],
)
def test_a_damaged_uea_set_is_refused(offer, tmp_path, name, train, test, message):
    offer(name, train, test)
    with pytest.raises(DownloadError, match=message):
        ensure(name, tmp_path)
    assert kept(tmp_path) == []


def test_a_padded_ucr_set_may_have_another_width_but_no_cut_line(server, tmp_path, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "Beef", replace(CATALOGUE["Beef"], variable=True, length=9))
    padded = "1\t1\t2\t3\n2\t4\tNaN\tNaN\n"
    server.replies[UCR] = [ucr_zip(padded[:-5]), ucr_zip(padded)]
    with pytest.raises(DownloadError, match="last line is cut short"):
        ensure("Beef", tmp_path)
    ensure("Beef", tmp_path)
    assert "up to 3 steps" in differences("Beef", load("Beef", tmp_path))


def test_a_file_with_another_checksum_is_refused(server, tmp_path):
    server.replies[urlsplit(sources.URLS["ETTh1"]).path] = [b"date,OT\n"]
    with pytest.raises(DownloadError, match="checksum"):
        ensure("ETTh1", tmp_path)
    assert kept(tmp_path) == []


def test_electricity_is_taken_out_of_its_zip(server, tmp_path, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "Electricity", replace(CATALOGUE["Electricity"], length=1, channels=1))
    text = '"";"MT_001"\n"2012-01-01 00:15:00";1,5\n"2012-01-01 01:00:00";2\n'
    server.replies[urlsplit(sources.ELECTRICITY_URL).path] = [zipped({"LD2011_2014.txt": text})]
    ensure("Electricity", tmp_path)
    assert kept(tmp_path) == ["LD2011_2014.txt"]
    assert load("Electricity", tmp_path).values.tolist() == [[3.5]]


@pytest.fixture
def kpi(server, tmp_path, monkeypatch):
    """Eight ids in upstream's two files. Their HDF table holds the ids as UUID objects."""
    ids = [*KPI_7_IDS, str(UUID(int=1))]
    rows = [(time, time / 7, int(time == 60), key) for key in ids for time in (0, 60, 240)]
    frame = pd.DataFrame(rows, columns=["timestamp", "value", "label", "KPI ID"])
    with warnings.catch_warnings(action="ignore"):  # about pickling, which is the point
        frame.assign(**{"KPI ID": frame["KPI ID"].map(UUID)}).to_hdf(tmp_path / "truth.hdf", key="truth")
    tables = {
        "phase2_train.csv": frame.to_csv(index=False),
        "phase2_ground_truth.hdf": (tmp_path / "truth.hdf").read_bytes(),
    }
    for name, content in tables.items():
        packed = zipped({name: content})
        server.replies[urlsplit(sources.KPI_URL.format(file=f"{name}.zip")).path] = [packed]
        monkeypatch.setitem(sources.SHA256, f"{name}.zip", hashlib.sha256(packed).hexdigest())
    monkeypatch.setitem(CATALOGUE, "KPI", replace(CATALOGUE["KPI"], n_train=16, n_test=16))
    return tmp_path / "data"


def test_kpi_7_is_cut_from_the_full_kpi(server, kpi):
    assert (len(ensure("KPI-7", kpi)), len(ensure("KPI", kpi)), len(server.asked)) == (14, 16, 2)
    last = load("KPI-7", kpi).series[-1]
    assert last.name == f"phase2_ground_truth/{KPI_7_IDS[-1]}"
    assert (last.ticks.tolist(), last.labels.tolist()) == ([0, 1, 4], [False, True, False])


@pytest.mark.parametrize("placed_by_hand", [False, True])
def test_the_hdf_file_is_not_opened_unless_its_checksum_matches(kpi, monkeypatch, placed_by_hand):
    monkeypatch.setattr(pd, "read_hdf", lambda *_: pytest.fail("the HDF file was opened"))
    name = "phase2_ground_truth.hdf.zip"
    if placed_by_hand:
        (kpi / "kpi").mkdir(parents=True)
        (kpi / "kpi" / name).write_bytes(zipped({"phase2_ground_truth.hdf": "other"}))
    else:
        monkeypatch.setitem(sources.SHA256, name, "0" * 64)
    with pytest.raises(DownloadError, match="checksum"):
        ensure("KPI", kpi)
    assert kept(kpi) == [name] * placed_by_hand
