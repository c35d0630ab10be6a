"""What the tables say, on results small enough to work out by hand."""

import csv
import io
from dataclasses import replace
from statistics import fmean, stdev

import pytest

from tests.report.synthetic import (
    UCR,
    UEA,
    YAHOO_REASON,
    accuracy,
    detection,
    done,
    errors,
    everything,
    grid,
    reported,
    suite,
)
from timesurl import published
from timesurl.report.build import section
from timesurl.report.scores import by_task
from timesurl.report.table import to_csv, to_markdown
from timesurl.report.tables.latex import to_latex
from timesurl.results import CellResult
from timesurl.tasks.metrics import Metric
from timesurl.tasks.table import TASKS


def tables(cells, **fields):
    sections = map(section, by_task(suite(cells, **fields)).values())
    return {table.name: table for one in sections for table in one.tables}


def rows(table, *keys):
    """The table's CSV rows, by the values of the key columns."""
    found = list(csv.DictReader(io.StringIO(to_csv(table))))
    return {tuple(row[key] for key in keys) if len(keys) > 1 else row[keys[0]]: row for row in found}


def numbers(row, *columns):
    return pytest.approx([float(row[column]) for column in columns], abs=1e-6)


def lines(table):
    return [line for line in to_markdown(table).splitlines() if line.startswith("| ")]


def test_table1_has_the_papers_four_rows_with_the_other_methods_apart():
    scores = {"minirocket": [0.9, 0.7], "dtw": [0.7, 0.7], "mine": [0.1, 0.2], "timesurl": [0.8, 0.65]}
    table = tables(grid(scores) + grid({m: values[:1] for m, values in scores.items()}, ["ERing"]))["table1"]
    assert lines(table) == [
        "| Data | Metric | TimesURL | DTW | *mine* | *MiniRocket* |",
        "| 1 of 30 UEA data sets | Avg. ACC | <ins>0.800</ins> | 0.700 | 0.100 | **0.900** |",
        "| 1 of 30 UEA data sets | Avg. Rank | <ins>2.00</ins> | 3.00 | 4.00 | **1.00** |",
        "| 2 of 128 UCR data sets | Avg. ACC | <ins>0.725</ins> | 0.700 | 0.150 | **0.800** |",
        "| 2 of 128 UCR data sets | Avg. Rank | 2.50 | <ins>2.25</ins> | 4.00 | **1.25** |",
    ]
    assert [one.text for one in table.headings()[0]] == [
        "",
        "The paper's methods",
        "Your methods",
        "Controls",
    ]
    assert table.ruled == [4]


def test_means_spreads_and_both_ranks():
    cells = grid({"timesurl": [0.8, 0.6], "dtw": [0.7, 0.7], "minirocket": [0.9, 0.7]})
    found = rows(tables(cells + grid({"timesurl": [0.9, 0.8]}, seed=1))["table1-summary"], "Method")
    columns = "Accuracy", "Accuracy sd", "Rank (paper)", "Rank (all)"
    assert numbers(found["TimesURL"], *columns) == [0.775, stdev([0.7, 0.85]), 1.25, 2]
    assert numbers(found["DTW"], "Rank (paper)", "Rank (all)") == [1.75, 2.5]
    assert (found["MiniRocket"]["Rank (paper)"], found["DTW"]["Accuracy sd"]) == ("", "")


def test_a_control_beats_only_with_an_interval():
    scores = {"timesurl": [0.5, 0.6, 0.7], "untrained": [0.6, 0.55, 0.8], "minirocket": [0.6, 0.71, 0.79]}
    found = tables(grid(scores, UCR))
    assert found["table1"].findings == [
        "On 3 of 128 UCR data sets, the control MiniRocket (+0.100 [+0.075, +0.125]) "
        "beats TimesURL in Accuracy."
    ]
    results = {name: row["Result"] for name, row in rows(found["table1-paired"], "Against").items()}
    assert results == {"Untrained": "unclear", "MiniRocket": "loses"}


def test_measured_and_reported_cover_the_same_sets_and_dtw_uses_tsml():
    cells = grid({"timesurl": [0.9, 0.5, 0.4], "dtw": [0.8, 0.6, 0.3]}, ["ERing", "Beef", "PLAID"])
    built = tables(cells, groups={"ERing": "UEA", "Beef": "UCR", "PLAID": "UCR"})
    found = rows(built["table1-published"], "Data", "Method")
    mean = reported("TimesURL", ["Beef", "PLAID"])
    assert numbers(found["2 of 128 UCR data sets", "TimesURL"], "Measured", "Reported") == [0.45, mean]
    assert float(found["1 of 30 UEA data sets", "DTW"]["Reported"]) == pytest.approx(0.915, abs=5e-4)
    assert numbers(found["1 of 128 UCR data sets", "DTW"], "Measured", "Difference") == [0.6, 0.6 - 0.633]
    each = rows(built["table1-published-datasets"], "Data")
    assert (each["PLAID"]["DTW measured"], each["PLAID"]["DTW reported"]) == ("0.3", "")


def test_every_difference_is_that_of_the_figures_beside_it():
    found = tables(everything().cells)
    pairs = [row[-3:] for name in ("table1-published", "table3-published") for row in found[name].rows]
    full = found["table5"].rows[0][1]
    pairs += [(mean, full, change) for _, mean, change in found["table5"].rows[1:]]
    pairs += zip(*(row[2:] for row in found["transfer"].rows), strict=True)
    shown = [[float(entry.text) for entry in three] for three in pairs if three[2]]
    assert len(shown) > 15 and all(a - b == pytest.approx(gap, abs=1e-9) for a, b, gap in shown)


@pytest.mark.parametrize(
    "fields", [{"groups": {"Beef": "own"}}, {"options": {"classification": {"validation": True}}}]
)
def test_own_data_and_validation_scores_meet_no_published_figure(fields):
    found = tables(grid({"timesurl": [0.5]}), published=["TS2Vec"], **fields)
    assert not any("published" in name for name in found)
    assert not any(reported_ in to_csv(found["table1"]) for reported_ in ("0.7", "Avg. Rank"))
    assert found["table1"].title.endswith("(validation scores)") == ("options" in fields)


def test_a_method_with_few_sets_moves_to_the_companion():
    cells = [
        *grid({"timesurl": [0.8, 0.6], "tnc": [0.5]}),
        CellResult("classification", "Coffee", "tnc", 0, "pending"),
        CellResult("classification", "Beef", "tst", 0, "failed", "No memory."),
    ]
    found = tables(cells)
    assert lines(found["table1"])[1:] == ["| 2 of 128 UCR data sets | Avg. ACC | 0.700 | (1 set) | failed |"]
    assert {key: row["Accuracy"] for key, row in rows(found["table1-summary"], "Data", "Method").items()} == {
        ("2 of 128 UCR data sets", "TimesURL"): "0.7",
        ("1 of 128 UCR data sets", "TimesURL"): "0.8",
        ("1 of 128 UCR data sets", "TNC"): "0.5",
    }
    assert "Failed: TST on Beef (1 run). No memory." in found["table1"].footnotes
    assert "1 of 128 UCR data sets: Beef." in found["table1-summary"].footnotes


def test_table1_keeps_to_the_sets_of_all_the_papers_methods_and_a_companion_has_the_rest():
    scores = {"timesurl": [0.9] * 6 + [0.4] * 4, "tst": [0.8] * 6, "mine": [0.7] * 10}
    found = tables(grid(scores, UCR), tuning_sets=["CBF", "Wine"])
    assert lines(found["table1"]) == [
        "| Data | Metric | TimesURL | TST | *mine* |",
        "| 6 of 128 UCR data sets | Avg. ACC | **0.900** | 0.800 | 0.700 |",
        "| 6 of 128 UCR data sets | Avg. Rank | **1.00** | 2.00 | 3.00 |",
    ]
    assert "table1-wide" in to_markdown(found["table1"])
    assert "check: CBF." in to_markdown(found["table1"])
    assert "check: CBF, Wine." in to_markdown(found["table1-wide"])
    assert lines(found["table1-wide"]) == [
        "| Data | Metric | TimesURL | *mine* |",
        "| 10 of 128 UCR data sets | Avg. ACC | **0.700** | **0.700** |",
        "| 10 of 128 UCR data sets | Avg. Rank | **1.40** | 1.60 |",
    ]


def test_the_wide_table_leaves_out_a_method_that_has_all_of_one_archive_only():
    cells = grid({"timesurl": [0.9] * 10, "tnc": [0.7] * 8, "tst": [0.8] * 8}, UCR)
    cells += grid({"timesurl": [0.6] * 3, "tnc": [0.5] * 2, "tst": [0.4] * 3}, UEA)
    assert lines(tables(cells)["table1-wide"]) == [
        "| Data | Metric | TimesURL |",
        "| 3 of 30 UEA data sets | Avg. ACC | 0.600 |",
        "| 10 of 128 UCR data sets | Avg. ACC | 0.900 |",
    ]


def test_a_method_that_is_still_running_does_not_shrink_table1():
    cells = grid({"timesurl": [0.9] * 10, "tst": [0.8] * 6}, UCR)
    found = tables(cells + [CellResult("classification", name, "tst", 0, "pending") for name in UCR[6:]])
    assert lines(found["table1"])[1] == "| 10 of 128 UCR data sets | Avg. ACC | 0.900 | (6 sets) |"
    assert "table1-wide" not in found


def test_one_failure_costs_the_table_a_set_and_not_a_method():
    table = tables(grid({"timesurl": [0.8] * 9 + [0], "tst": [0.5] * 9}, UCR))["table1"]
    assert lines(table)[1] == "| 9 of 128 UCR data sets | Avg. ACC | **0.800** | 0.500 |"


def test_methods_with_nothing_in_common_still_give_a_table():
    found = tables([accuracy("Beef", "timesurl", 0.8), accuracy("Coffee", "tnc", 0.5)])
    assert lines(found["table1"])[1] == "| 1 of 128 UCR data sets | Avg. ACC | 0.800 | (1 set) |"


def test_published_methods_are_marked_and_tie_at_their_precision():
    exact = reported("TimesURL", ["Beef"]) - 0.0003
    found = rows(tables(grid({"mine": [exact]}), published=["TimesURL", "MOMENT"])["table1"], "Metric")
    assert found["Avg. Rank"]["mine"] == found["Avg. Rank"]["TimesURL (published)"] == "1.5"
    assert found["Avg. ACC"]["MOMENT (published)"] == "not published"


def test_an_own_method_is_not_taken_for_the_built_in_one_of_its_name():
    assert lines(tables(grid({"dtw": [0.5], "DTW": [0.6]}))["table1"])[0].endswith("| DTW | *DTW (own)* |")


def test_the_sets_that_were_not_used_for_tuning_stand_apart():
    cells = grid({"timesurl": [0.9, 0.5, 0.4, 0.1], "tnc": [0.8]}, ["Wine", "Beef", "ERing", "Libras"])
    found = rows(tables(cells, tuning_sets=["Wine", "Libras"])["table1-summary"], "Data", "Method")
    held_out = {key: row["Accuracy"] for key, row in found.items() if "tuning" in key[0]}
    assert held_out == {("2 data sets not used for tuning", "TimesURL"): "0.45"}


def test_overrides_and_tuning_sets_are_stated_only_where_they_apply():
    cells = [*grid({"ts2vec": [0.8, 0.7]}), done("anomaly", "KPI", "sr", detection(0.5))]
    found = tables(cells, overrides={"ts2vec": {"n_steps": 50}}, tuning_sets=["Beef", "Wine"])
    for name, table in found.items():
        text = to_csv(table)
        assert ("TS2Vec with n_steps=50" in text) == ("check: Beef." in text) == name.startswith("table1")


def test_methods_measured_elsewhere_are_marked():
    cells = grid({"mine": [0.9, 0.8], "tnc": [0.5]}) + grid({"dtw": [0.7, 0.6]}, origin="reference")
    found = tables([*cells, accuracy("Coffee", "tnc", 0.5, origin="kim/results.jsonl")])
    assert lines(found["table1"])[0] == "| Data | Metric | TNC‡ | DTW‡ | *mine* |"
    assert "| DTW‡ | paper |" in to_markdown(found["table1-summary"])
    assert r"DTW\textsuperscript{\ddag}" in to_latex(found["table1"])
    note = rows(found["table1"], "Metric")["Avg. ACC"]["Notes"]
    assert "from reference: DTW; from kim/results.jsonl: TNC (1 of 2 runs)." in note


def test_latex_has_a_caption_a_label_and_the_three_notes_that_matter_most():
    cells = grid({"timesurl": [0.8, 0.6]}, **OLD) + grid({"tst": [0.5]}, origin="reference", **NEW)
    cells += [accuracy("Coffee", "tst", 0.7, steps_capped=[1, 4])]
    fields = {"overrides": {"tst": {"depth": 1}}, "data_notes": {"Beef": "Short."}, "tuning_sets": ["Beef"]}
    table = tables(cells, **fields)["table1"]
    assert [brief[:10] for brief in table.briefs] == ["The suite ", "† A cap on", "‡ Measured"]
    latex = to_latex(table)
    assert (
        latex.count(r"\begin{table*}") == latex.count(r"\caption") == latex.count(r"\label{tab:table1}") == 1
    )
    assert "Short." not in latex and "Short." in to_markdown(table)


def test_a_long_wide_table_is_cut_into_floats_and_loses_no_number():
    datasets = [f"set{i}" for i in range(100)]
    scores = {f"mine[a={m}]": [(100 * m + i) / 1000 + 1 for i in range(100)] for m in range(30)}
    latex = to_latex(tables(grid(scores, datasets))["table1-datasets"])
    assert all(latex.count(f"{value:.3f}") == 1 for values in scores.values() for value in values)
    assert latex.count(r"\label") == 1 < latex.count(r"\begin{table*}")
    assert all(part.count(" & ") < 50 * 20 for part in latex.split(r"\begin{table*}"))


def test_table5_is_the_papers_and_its_reported_means_stay_apart():
    found = tables(grid({"timesurl": [0.9, 0.5], "timesurl-no-mixing": [0.8, 0.5]}, UEA, task="ablation"))
    assert found["table5"].title == "Ablation results on 2 of 30 UEA data sets"
    assert lines(found["table5"]) == [
        "| Method | Avg. Accuracy | Change |",
        "| TimesURL | **0.700** |  |",
        "| w/o Frequency Mixing | 0.650 | -0.050 |",
    ]
    assert lines(found["table5-published"])[-1].endswith("| 0.650 | -0.050 | 0.709 | -0.043 |")


def test_transfer_means_share_their_targets_and_skip_the_source():
    scores = {("CBF", "CBF"): 1.0, ("Beef", "CBF"): 0.6, ("Beef", "Beef"): 0.7, ("Coffee", "CBF"): 0.1}
    cells = [accuracy(t, "timesurl", v, task="transfer", source=s) for (t, s), v in scores.items()]
    cells.append(CellResult("transfer", "Coffee", "timesurl", 0, "pending", source="Coffee"))
    found = tables(cells)
    assert lines(found["transfer"])[1:] == [
        f"| 1 of 2 targets of CBF | {row} |"
        for row in ("With transfer | 0.600", "Without | 0.700", "Change | -0.100")
    ]
    assert (
        rows(found["transfer-targets"], "Data", "Pretrained on")["Coffee", "Coffee"]["TimesURL"] == "pending"
    )


def forecasts():
    return [
        done("forecasting", "ETTh1", "linear", errors({24: 0.02, 168: 0.04, 48: 0.03})),
        done("forecasting", "ETTh1", "informer", errors({24: 0.1})),
        done("forecasting", "ETTh1", "informer", errors({48: 0.2})),
        CellResult("forecasting", "ETTh1", "informer", 0, "failed", "Out of time."),
        done("forecasting", "Weather", "linear", errors({24: 0.5})),
    ]


def test_table3_has_a_row_per_horizon_and_a_mean_of_all_its_rows():
    found = tables(forecasts())
    assert [
        (r["Horizon"], r["Informer MSE"], r["Linear MSE"]) for r in rows(found["table3"], "Horizon").values()
    ] == [
        ("24", "0.1", "0.02"),
        ("48", "0.2", "0.03"),
        ("168", "failed", "0.04"),
        ("", "incomplete", "0.03"),
    ]
    assert [one.text for one in found["table3"].headings()[0]] == ["", "End-to-end Forecasting", "Controls"]
    summary = rows(found["table3-summary"], "Data", "Method")
    assert summary["ETTh1 (2 of 3 horizons)", "Informer"]["MSE"] == "0.15"
    each = rows(found["table3-published-datasets"], "Data", "Horizon", "Metric")
    assert each["ETTh1", "24", "MSE"]["Informer reported"] == "0.098"
    assert "Weather" in to_csv(found["table3-appendix"]) and "Weather" not in to_csv(found["table3"])


def test_each_metric_of_a_task_keeps_its_own_direction_and_digits(monkeypatch):
    task = TASKS["forecasting"]
    added = (
        Metric("rmse", "RMSE", higher_is_better=False, digits=2),
        Metric("r2", "R2", higher_is_better=True),
    )
    monkeypatch.setitem(TASKS, task.name, replace(task, metrics=(*task.metrics, *added)))
    cells = [
        done(task.name, "Load", method, {"24": {"mse": v, "mae": v, "rmse": v**0.5, "r2": 1 - v}})
        for method, v in {"timesurl": 0.25, "linear": 0.04}.items()
    ]
    found = tables(cells)
    assert [row["Rank (all)"] for row in rows(found["table3-summary"], "Method").values()] == ["2.0", "1.0"]
    assert lines(found["table3"])[1].endswith(
        "| 0.50 | 0.750 | **0.0400** | **0.0400** | **0.20** | **0.960** |"
    )


def test_capped_scores_and_the_means_that_include_them_are_marked():
    cells = grid({"timesurl": [0.8, 0.6], "tst": [0.5]})
    found = tables([*cells, accuracy("Coffee", "tst", 0.7, steps_capped=[100, 400])])
    assert "| **0.700** | 0.600† |" in to_markdown(found["table1"])
    assert [row["TST capped"] for row in rows(found["table1-datasets"], "Data").values()] == ["", "†"]
    assert r"$0.600$\textsuperscript{\dag}" in to_latex(found["table1"])
    for name, table in found.items():
        assert to_markdown(table).count("† A cap") == (name != "table1-pairs") and "†" not in to_latex(table)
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
        name: [one for one in table.footnotes if "differ in" in one or "recorded" in one]
        for name, table in found.items()
    }
    assert stated["table1"] == stated["table1-datasets"] == ([note] if note else [])
    assert not stated["table4"]


def test_a_note_on_a_data_set_is_under_the_tables_that_hold_it():
    for name, table in tables(forecasts(), data_notes={"Weather": "Weather was read with 9 rows."}).items():
        assert ("Weather was read with 9 rows." in table.footnotes) == (name != "table3")


def test_multivariate_forecasts_meet_no_published_figure():
    found = tables(forecasts(), options={"forecasting": {"multivariate": True}})
    assert found["table3"].title.startswith("Multivariate") and not any("published" in name for name in found)


def test_imputation_gives_no_difference_from_the_reported_table():
    table = tables([done("imputation", "ETTh1", "timesurl", errors({0.25: 0.2}))])["table2-published"]
    assert lines(table)[1] == "| ETTh1 | TimesURL | MSE | 0.2000 | 0.6790 |"
    assert "not comparable" in table.briefs[0]


def test_table4_has_a_row_per_method_and_kpi7_is_not_kpi():
    cells = [done("anomaly", name, "timesurl", detection(0.5)) for name in ("KPI", "KPI-7")]
    cells[1].metrics[""]["vus_pr"] = float("nan")
    cells += [CellResult("anomaly", "Yahoo", "timesurl", 0, "unavailable", YAHOO_REASON)]
    found = tables(cells + [done("anomaly", "KPI", method, detection(0.1)) for method in ("random", "spot")])
    table = rows(found["table4"], "Method")
    assert list(table) == ["SPOT", "TimesURL", "Random"] and len(found["table4"].blocks) == 2
    assert numbers(table["TimesURL"], "KPI F1", "KPI Prec.", "KPI-7 Rec.") == [0.5, 0.6, 0.4]
    assert table["TimesURL"]["Yahoo F1"] == "not available" and YAHOO_REASON in to_csv(found["table4"])
    assert rows(found["table4-summary"], "Data", "Method")["KPI-7", "TimesURL"]["VUS-PR"] == "undefined"
    theirs = rows(found["table4-published"], "Data", "Method", "Metric")
    figures = {
        key[0]: row["Reported"] for key, row in theirs.items() if key[1:] == ("TimesURL", "Adjusted F1")
    }
    assert figures == {"KPI": "0.688", "Yahoo": "0.749"}


def test_carried_figures_give_the_papers_means():
    accuracies = published.figures("classification")["TimesURL", "accuracy"]
    assert len(accuracies) == sum(published.ARCHIVE_SIZES.values())
    assert fmean(accuracies.values()) == pytest.approx((128 * 0.845 + 30 * 0.752) / 158, abs=5e-4)
    for task, mean in {"forecasting": 0.0977, "imputation": 1.326}.items():
        mse = published.figures(task)["TimesURL", "mse"]
        ett = [value for (name, _), value in mse.items() if name.startswith("ETT")]
        assert fmean(ett) == pytest.approx(mean, rel=1e-3)
    assert set(published.METHOD_CITATIONS) < set(published.published_methods())
