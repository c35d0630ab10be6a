"""`results.jsonl` is refused once it has been edited, and says whose methods it holds."""

import json

import pandas as pd
import pytest

from timesurl.errors import InputError
from timesurl.report.build import build
from timesurl.report.scores import by_task
from timesurl.report.summary import headline, summaries
from timesurl.results import CellResult, SuiteResults


def results_of(methods, task="classification", metrics=None, dataset="Beef", group="UCR", **more):
    metrics = metrics or {"": {"accuracy": 0.92}}
    cells = [CellResult(task, dataset, method, 0, "done", metrics=metrics) for method in methods]
    return SuiteResults("suite", cells, {dataset: group}, {}, {task: {}}, [], **more)


def as_format(version, results, path):
    """Without what later formats added."""
    results.write(path)
    header, *cells = map(json.loads, path.read_text().splitlines())
    added = ("checksum", "cells", "own_methods", "cap_hours", "all_params")
    lines = [header | {"format_version": version}, *cells]
    path.write_text(
        "\n".join(json.dumps({k: v for k, v in line.items() if k not in added}) for line in lines)
    )
    return path


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("0.92", "0.93"), "line 2: it does not match its checksum"),
        (lambda text: text.replace("0.92", "1.92"), "line 2: it does not match its checksum"),
        (lambda text: text.replace('"dtw"', '"tst"'), "line 3: it does not match its checksum"),
        (lambda text: text.replace('"UCR"', '"UEA"'), "line 1: it does not match its checksum"),
        (lambda text: "\n".join(text.splitlines()[:-1]), "announces 2 cells, but 1 follow"),
        (lambda text: text[:-30], "line 3"),
        (lambda text: "", "not an intact results file"),
    ],
)
def test_an_edited_file_is_refused(tmp_path, edit, message):
    path, results = tmp_path / "results.jsonl", results_of(["timesurl", "dtw"])
    results.write(path)
    assert SuiteResults.read(path) == results
    path.write_text(edit(path.read_text()))
    with pytest.raises(InputError, match=rf"results\.jsonl: .*{message}"):
        SuiteResults.read(path)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("task", "metric", "possible", "impossible"),
    [
        ("classification", "accuracy", 1.0, 1.92),
        ("classification", "accuracy", 0, "0.9"),
        ("forecasting", "mse", 192.0, -0.1),
        ("imputation", "mae", 0.0, float("nan")),
        ("anomaly", "vus_pr", 1 + 1e-12, 1.01),
        ("clustering", "ari", -0.2, -0.6),
    ],
)
def test_an_earlier_format_opens_unless_a_score_is_impossible(
    tmp_path, version, task, metric, possible, impossible
):
    good, bad = (results_of(["timesurl"], task, {"": {metric: value}}) for value in (possible, impossible))
    assert SuiteResults.read(as_format(version, good, tmp_path / "good.jsonl")) == good
    with pytest.raises(InputError, match=f"line 2: for timesurl on Beef, {metric} is .* outside its range"):
        SuiteResults.read(as_format(version, bad, tmp_path / "bad.jsonl"))


@pytest.mark.parametrize(("version", "own"), [(1, ["raw", "auto"]), (2, ["auto"])])
def test_in_an_earlier_format_a_name_that_was_not_yet_built_in_is_the_users(tmp_path, version, own):
    path = as_format(version, results_of(["dtw", "raw", "auto"]), tmp_path / "results.jsonl")
    assert list(SuiteResults.read(path).own_methods) == own


def test_own_methods_are_shown_by_label_and_never_as_built_in_ones(tmp_path):
    own = {"timesurl": "", "raw": "", "a": "PatchMAE", "b": "Twin", "c": "Twin", "d": "DTW", "e": "dtw"}
    results = results_of([*own, "ts2vec", "dtw"], own_methods=own)
    build(results, tmp_path)
    table = (tmp_path / "tables/table1-summary.csv").read_text()
    for name in ("timesurl (own)", "raw (own)", "PatchMAE", "Twin (b)", "Twin (c)", "DTW (own)", "dtw (own)"):
        assert f"{name},own," in table
    assert "TimesURL," not in table and "Raw values" not in table
    assert list(pd.read_csv(tmp_path / "tables/table1-published.csv")["Method"]) == ["TS2Vec", "DTW"]
    assert not any("claims" in line for line in headline(results))
    assert {summary.method for summary in summaries(results)} == {*own, "ts2vec", "dtw"}
    assert "classification,Beef,,a,0," in (tmp_path / "metrics.csv").read_text()


def test_an_own_source_with_a_built_in_name_has_no_reported_transfer():
    cell = CellResult(
        "transfer", "Beef", "timesurl", 0, "done", source="CBF", metrics={"CBF": {"accuracy": 1}}
    )
    found = []
    for group in ("UCR", "own"):
        results = SuiteResults("suite", [cell], {"Beef": "UCR", "CBF": group}, {}, {"transfer": {}}, [])
        found.append(("Beef", "CBF") in by_task(results)["transfer"].means("TimesURL (published)"))
    assert found == [True, False]
