"""What the tables say, on results small enough to work out by hand."""

import csv
import io
from dataclasses import replace
from statistics import fmean, stdev

import pytest
from scipy import stats

from tests.report.synthetic import YAHOO_REASON, accuracy, detection, done, errors, suite
from timesurl import published
from timesurl.report.build import sections
from timesurl.report.table import CAPPED_NOTE, to_csv, to_latex, to_markdown
from timesurl.results import CellResult
from timesurl.tasks.metrics import Metric
from timesurl.tasks.table import TASKS


def tables(cells, **fields):
    return {table.name: table for section in sections(suite(cells, **fields)) for table in section.tables}


def rows(table, *keys):
    """The table's CSV rows, by the values of the key columns."""
    found = list(csv.DictReader(io.StringIO(to_csv(table))))
    return {tuple(row[key] for key in keys) if len(keys) > 1 else row[keys[0]]: row for row in found}


def numbers(row, *columns):
    return pytest.approx([float(row[column]) for column in columns], abs=1e-6)


def grid(scores, datasets=("Beef", "Coffee"), **fields):
    return [
        accuracy(dataset, method, value, **fields)
        for method, values in scores.items()
        for dataset, value in zip(datasets, values, strict=False)
    ]


def reported(method, datasets):
    return fmean(published.figures("classification")[method, "accuracy"][name, ""] for name in datasets)


def test_means_spreads_and_both_ranks():
    cells = grid({"timesurl": [0.8, 0.6], "dtw": [0.7, 0.7], "minirocket": [0.9, 0.7]})
    table = tables(cells + grid({"timesurl": [0.9, 0.8]}, seed=1))["table1"]
    found = rows(table, "Method")
    columns = "Accuracy", "Accuracy sd", "Rank (paper)", "Rank (all)"
    assert numbers(found["timesurl"], *columns) == [0.775, stdev([0.7, 0.85]), 1.25, 2]
    assert numbers(found["dtw"], "Rank (paper)", "Rank (all)") == [1.75, 2.5]
    assert (found["minirocket"]["Rank (paper)"], found["dtw"]["Accuracy sd"]) == ("", "")
    assert found["dtw"]["Data"] == "UCR (2 of 128 sets)"
    assert table.findings[0] == (
        "The control minirocket beats the measured timesurl. "
        "Accuracy on UCR (2 of 128 sets), 0.800 against 0.775."
    )


def test_published_means_cover_the_same_sets_and_dtw_uses_tsml():
    cells = grid({"timesurl": [0.9, 0.5, 0.4], "dtw": [0.8, 0.6, 0.3]}, ["ERing", "Beef", "PLAID"])
    found = rows(tables(cells)["table1"], "Data", "Method")
    pooled = rows(tables(cells)["table1-datasets"], "Data", "Metric")
    assert pooled["Mean of this suite (3 of 3 sets)", "Accuracy"]["timesurl"] == "0.6"
    mean = reported("TimesURL", ["Beef", "PLAID"])
    assert numbers(found["UCR (2 of 128 sets)", "timesurl"], "Published", "Difference") == [mean, 0.45 - mean]
    assert float(found["UEA (1 of 30 sets)", "dtw"]["Published"]) == pytest.approx(0.915, abs=5e-4)
    partly = found["UCR (2 of 128 sets)", "dtw"]
    assert partly["Published for"] == "1 of 2"
    assert numbers(partly, "Difference") == [0.6 - reported("1NN-DTW (tsml)", ["Beef"])]


def test_own_data_under_an_archive_name_gets_no_published_figure():
    table = tables(grid({"timesurl": [0.5]}), groups={"Beef": "own"})["table1"]
    assert "Published" not in table.columns


def test_holes_shrink_the_comparison_but_never_empty_it():
    cells = [
        *grid({"timesurl": [0.8, 0.6], "tnc": [0.5]}),
        CellResult("classification", "Coffee", "tnc", 0, "pending"),
        *(
            CellResult("classification", name, "tst", 0, "failed", "No memory.")
            for name in ("Beef", "Coffee")
        ),
    ]
    table = tables(cells)["table1"]
    assert {key: row["Accuracy"] for key, row in rows(table, "Data", "Method").items()} == {
        ("UCR (1 of 128 sets)", "timesurl"): "0.8",
        ("UCR (1 of 128 sets)", "tnc"): "0.5",
        ("UCR (1 of 128 sets)", "tst"): "failed",
        ("UCR (2 of 128 sets)", "timesurl"): "0.7",
    }
    assert "Failed: tst on Beef, Coffee (2 runs). No memory." in table.notes


def test_methods_with_nothing_in_common_still_give_a_table():
    cells = [accuracy("Beef", "timesurl", 0.8), accuracy("Coffee", "tnc", 0.5)]
    cells += [CellResult("classification", "Beef", "tnc", 0, "pending")]
    found = rows(tables(cells)["table1"], "Method")
    assert (found["timesurl"]["Accuracy"], found["tnc"]["Accuracy"]) == ("0.8", "pending")


def test_published_methods_are_marked_and_tie_at_their_precision():
    exact = reported("TimesURL", ["Beef"]) - 0.0003
    found = rows(tables(grid({"mine": [exact]}), published=["TimesURL", "MOMENT"])["table1"], "Method")
    assert found["mine"]["Rank (all)"] == found["TimesURL (published)"]["Rank (all)"] == "1.5"
    assert found["MOMENT (published)"]["Accuracy"] == "not published"


def test_each_block_names_its_sets_and_the_untuned_ones_stand_apart():
    cells = grid({"timesurl": [0.9, 0.5, 0.4, 0.1], "tnc": [0.8]}, ["Wine", "Beef", "ERing", "Libras"])
    table = tables(cells, tuning_sets=["Wine", "Libras"])["table1"]
    found = rows(table, "Data", "Method")
    assert next(iter(found)) == ("UCR (2 of 128 sets)", "timesurl")
    assert {key[1]: row["Accuracy"] for key, row in found.items() if "tuning" in key[0]} == {
        "timesurl": "0.45"
    }
    assert "The sets of UCR (1 of 128 sets): Wine." in table.notes
    assert "The sets of Not used for tuning (2 of 2 sets): Beef, ERing." in table.notes


def test_overrides_and_tuning_sets_are_stated_only_where_they_apply():
    cells = [*grid({"ts2vec": [0.8, 0.7]}), done("anomaly", "KPI", "sr", detection(0.5))]
    found = tables(cells, overrides={"ts2vec": {"n_steps": 50}}, tuning_sets=["Beef", "Wine"])
    for name, table in found.items():
        text = to_csv(table)
        assert ("ts2vec with n_steps=50" in text) == ("check: Beef." in text) == name.startswith("table1")


def test_ablation_changes_are_paired_and_put_in_words():
    datasets, full = ["BasicMotions", "ERing", "Libras"], [0.9, 0.5, 0.7]
    variants = {
        "timesurl-no-mixing": [0.9, 0.52, 0.69],
        "timesurl-no-universum": [0.8, 0.41, 0.59],
        "timesurl-no-reconstruction": [0.8, 0.52, 0.7],
    }
    cells = grid({"timesurl": full, **variants}, datasets, task="ablation")
    unpaired = grid({"timesurl": [0.1, 0.1, 0.1]}, datasets, task="ablation", seed=1)
    table = tables(cells + unpaired)["table5"]
    found = rows(table, "Method")
    assert [found[method]["Removal"] for method in variants] == ["does not hurt", "hurts", "unclear"]
    low, high = stats.ttest_rel(variants["timesurl-no-universum"], full).confidence_interval()
    assert found["timesurl-no-universum"]["95 % interval"] == f"[{low:+.3f}, {high:+.3f}]"
    assert numbers(found["timesurl-no-universum"], "Change", "Published (30 UEA)") == [-0.1, 0.716]
    assert "removing frequency mixing does not hurt" in table.findings[0]


def test_one_run_proves_no_harm():
    cells = grid({"timesurl": [0.9], "timesurl-no-mixing": [0.1]}, task="ablation")
    assert rows(tables(cells)["table5"], "Method")["timesurl-no-mixing"]["Removal"] == "unclear"


def test_transfer_means_share_their_targets_and_skip_the_source():
    scores = {("CBF", "CBF"): 1.0, ("Beef", "CBF"): 0.6, ("Beef", "Beef"): 0.7, ("Coffee", "CBF"): 0.1}
    cells = [accuracy(t, "timesurl", v, task="transfer", source=s) for (t, s), v in scores.items()]
    cells.append(CellResult("transfer", "Coffee", "timesurl", 0, "pending", source="Coffee"))
    found = tables(cells)
    row = rows(found["transfer"], "Source")["CBF"]
    assert numbers(row, "With transfer", "Without", "Change", "Published with") == [0.6, 0.7, -0.1, 0.867]
    assert row["Targets"] == "1 of 2"
    detail = rows(found["transfer-targets"], "Data", "Pretrained on", "Metric")
    assert detail["Coffee", "Coffee", "Accuracy"]["timesurl"] == "pending"


def forecasts():
    return [
        done("forecasting", "ETTh1", "linear", errors({24: 0.02, 168: 0.04, 48: 0.03})),
        done("forecasting", "ETTh1", "informer", errors({24: 0.1})),
        done("forecasting", "ETTh1", "informer", errors({48: 0.2})),
        CellResult("forecasting", "ETTh1", "informer", 0, "failed", "Out of time."),
        done("forecasting", "Weather", "linear", errors({24: 0.5})),
    ]


def test_cells_of_single_horizons_merge():
    found = tables(forecasts())
    detail = rows(found["table3"], "Data", "Horizon", "Metric")
    measured = [(key[1], row["informer"]) for key, row in detail.items() if key[::2] == ("ETTh1", "MSE")]
    assert measured == [("24", "0.1"), ("48", "0.2"), ("168", "failed")]
    assert detail["ETTh1", "24", "MSE, published"]["informer"] == "0.098"
    summary = rows(found["table3-summary"], "Data", "Method")
    assert summary["ETTh1 (2 of 3 horizons)", "informer"]["MSE"] == "0.15"
    assert summary["ETTh1 (3 horizons)", "linear"]["MSE"] == "0.03"
    assert "linear beats the published TimesURL" in found["table3"].findings[0]
    assert "Weather" in to_csv(found["table3-appendix"]) and "Weather" not in to_csv(found["table3"])


def test_each_metric_of_a_task_keeps_its_own_direction_and_digits(monkeypatch):
    task = TASKS["forecasting"]
    added = (
        Metric("rmse", "RMSE", higher_is_better=False, digits=2),
        Metric("r2", "R2", higher_is_better=True),
    )
    monkeypatch.setitem(TASKS, task.name, replace(task, metrics=(*task.metrics, *added)))
    cells = [
        done(
            task.name,
            "Load",
            method,
            {h: {"mse": v, "mae": v, "rmse": v**0.5, "r2": 1 - v} for h in ("168", "24")},
        )
        for method, v in {"timesurl": 0.25, "linear": 0.04}.items()
    ]
    found = tables(cells)
    assert [row["Rank (all)"] for row in rows(found["table3-summary"], "Method").values()] == ["2.0", "1.0"]
    assert "| **0.0400** | **0.0400** | **0.20** | **0.960** |" in to_markdown(found["table3-summary"])
    assert "| Load | 24 | R2 | 0.750 | **0.960** |" in to_markdown(found["table3"])
    assert list(rows(found["table3"], "Horizon")) == ["24", "168", "mean"]
    assert found["table3"].findings[0].startswith("The control linear beats the measured timesurl. MSE on")


def test_capped_scores_and_the_means_that_include_them_are_marked():
    cells = grid({"timesurl": [0.8, 0.6], "tst": [0.5]})
    found = tables([*cells, accuracy("Coffee", "tst", 0.7, steps_capped=[100, 400])])
    assert [row["Accuracy capped"] for row in rows(found["table1"], "Method").values()] == ["", "†"]
    detail = found["table1-datasets"]
    marked = [key for key, row in rows(detail, "Data", "Metric").items() if row["tst capped"]]
    assert marked == [("Coffee", "Accuracy"), ("Mean of this suite (2 of 2 sets)", "Accuracy")]
    assert "| **0.700**† |" in to_markdown(detail)
    assert r"$0.600$\textsuperscript{\dag}" in to_latex(detail) and "†" not in to_latex(detail)
    for name, table in found.items():
        assert table.remarks.count(CAPPED_NOTE) == (name != "table1-pairs")
    assert "†" not in to_csv(tables(cells)["table1"])


OLD, NEW = ({"versions": {"numpy": "2.3", "torch": torch}, "hardware": "Xeon"} for torch in ("2.11", "2.13"))


@pytest.mark.parametrize(
    ("origins", "note"),
    [
        ([{}, {}], None),
        ([OLD, OLD | {"versions": {"numpy": "2.3"}}], None),
        ([OLD, NEW], "These runs differ in torch (2.11, 2.13)."),
        ([OLD, {}], "Versions and hardware were not recorded for 1 of the 2 runs."),
        (
            [OLD, NEW | {"hardware": "H100"}, {}],
            "These runs differ in torch (2.11, 2.13); hardware (Xeon, H100). "
            "Versions and hardware were not recorded for 1 of the 3 runs.",
        ),
    ],
)
def test_a_table_says_when_its_runs_differ_in_versions_or_hardware(origins, note):
    cells = [accuracy("Beef", f"method{i}", 0.5, **origin) for i, origin in enumerate(origins)]
    cells += [CellResult("classification", "Beef", "tnc", 0, "pending")]
    found = tables([*cells, done("anomaly", "KPI", "sr", detection(0.5), **NEW)])
    stated = {
        name: [one for one in table.notes if "differ in" in one or "recorded" in one]
        for name, table in found.items()
    }
    assert stated["table1"] == stated["table1-datasets"] == ([note] if note else [])
    assert not stated["table4"]


def test_a_note_on_a_data_set_is_under_the_tables_that_hold_it():
    for name, table in tables(forecasts(), data_notes={"Weather": "Weather was read with 9 rows."}).items():
        assert ("Weather was read with 9 rows." in table.notes) == ("appendix" in name)


def test_minirocket_is_a_control_with_a_published_counterpart():
    row = rows(tables(grid({"minirocket": [0.9]}))["table1"], "Method")["minirocket"]
    assert row["Role"] == "control" and numbers(row, "Published") == [reported("MiniRocket", ["Beef"])]


def test_multivariate_forecasts_meet_no_published_figure():
    found = tables(forecasts(), options={"forecasting": {"multivariate": True}})
    assert not found["table3"].findings
    assert "Published MSE" not in found["table3-summary"].columns
    assert "MSE, published" not in to_csv(found["table3"])


def test_imputation_claims_nothing_against_the_reported_table():
    levels = {"timesurl": 0.2, "interpolation": 0.1}
    found = tables([done("imputation", "ETTh1", method, errors({0.25: v})) for method, v in levels.items()])
    [finding] = found["table2"].findings
    assert "interpolation beats the measured timesurl" in finding
    assert "not comparable" in found["table2"].notes[0]
    assert found["table2-summary"].columns[-1] == "Published MSE (not comparable)"


def test_kpi7_is_not_kpi_and_yahoo_says_how_to_get_it():
    cells = [done("anomaly", name, "timesurl", detection(0.5)) for name in ("KPI", "KPI-7")]
    cells[1].metrics[""]["vus_pr"] = float("nan")
    table = tables([*cells, CellResult("anomaly", "Yahoo", "timesurl", 0, "unavailable", YAHOO_REASON)])[
        "table4"
    ]
    found = rows(table, "Data")
    assert [row["Published Adjusted F1"] for row in found.values()] == ["0.688", "", "0.749"]
    assert (found["Yahoo"]["Adjusted F1"], found["KPI-7"]["VUS-PR"]) == ("not available", "undefined")
    assert any(YAHOO_REASON in note for note in table.notes)


def test_carried_figures_give_the_papers_means():
    accuracies = published.figures("classification")["TimesURL", "accuracy"]
    assert len(accuracies) == sum(published.ARCHIVE_SIZES.values())
    assert fmean(accuracies.values()) == pytest.approx((128 * 0.845 + 30 * 0.752) / 158, abs=5e-4)
    for task, mean in {"forecasting": 0.0977, "imputation": 1.326}.items():
        mse = published.figures(task)["TimesURL", "mse"]
        ett = [value for (name, _), value in mse.items() if name.startswith("ETT")]
        assert fmean(ett) == pytest.approx(mean, rel=1e-3)
    assert set(published.METHOD_CITATIONS) < set(published.published_methods())
