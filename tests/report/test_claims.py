"""The verdicts on the paper's claims and the standing of a user's methods, from made-up records."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.report.synthetic import UCR, UEA, accuracy, detection, done, errors, grid, reported, suite
from timesurl.report import claims
from timesurl.report.effects import effect
from timesurl.report.scores import by_task
from timesurl.report.standings import standings
from timesurl.report.summary import headline, summaries
from timesurl.results import CellResult

BASELINES = ["infots", "ts2vec", "tloss", "tnc", "tstcc", "tst", "dtw"]
LEVELS = np.linspace(0.5, 0.8, len(UCR))
WOBBLE = np.resize([0.01, -0.01], len(UCR))


def judged(cells, words, **fields):
    found = claims.judge(by_task(suite(cells, **fields)))
    [one] = [one for one in found if words in one.claim.text]
    return one


def table1(**leads):
    """TimesURL leads each baseline by 0.1 unless told otherwise. None leaves a baseline out."""
    leads = dict.fromkeys(BASELINES, 0.1) | leads
    rivals = {method: LEVELS - lead + WOBBLE for method, lead in leads.items() if lead is not None}
    return grid({"timesurl": LEVELS, **rivals}, UCR)


@pytest.mark.parametrize(
    ("cells", "verdict", "rival"),
    [
        (table1(tnc=0.05), "supported", "TNC"),
        (table1(tst=-0.05), "contradicted", "TST"),
        (table1(ts2vec=0.001), "inconclusive", "TS2Vec"),
        (table1(ts2vec=0.05, infots=None), "inconclusive", "TS2Vec"),
        ([replace(cell, status="pending") for cell in table1()], "not run", ""),
        (grid({"timesurl": LEVELS}, UCR), "not run", ""),
        ([], "not run", ""),
    ],
)
def test_each_verdict(cells, verdict, rival):
    found = judged(cells, "more accurate on UCR")
    assert (found.verdict, found.rival) == (verdict, rival)


def test_the_effect_is_the_paired_t_interval_and_names_its_subset():
    found = judged(table1(tnc=0.05), "more accurate on UCR", tuning_sets=["Wine", "ERing"])
    low, high = stats.ttest_rel(LEVELS, LEVELS - 0.05 + WOBBLE).confidence_interval()
    assert found.effect.text == f"+0.050 [{low:+.3f}, {high:+.3f}]"
    assert (found.data, found.partial, found.tuned, found.table) == (
        "10 of 128 UCR data sets",
        True,
        1,
        "table1",
    )
    assert found.reported.value == pytest.approx(reported("TimesURL", UCR) - reported("TNC", UCR))
    assert claims.tally([found]) == "1 supported (on part of the paper's data)"


def test_support_names_a_rival_that_finished_fewer_sets_or_was_capped():
    cells = table1(tnc=0.05, tst=None) + grid({"tst": [0.1, 0.2, 0.2]}, UCR, steps_capped=[1, 2])
    found = judged(cells, "more accurate on UCR")
    assert (found.verdict, found.rival) == ("supported", "TNC")
    assert "TST has only 3 of 128 UCR data sets. A cap on training steps" in found.reason


def test_one_narrow_loss_among_seven_contradicts_nothing():
    alone = judged(table1(**dict.fromkeys(BASELINES) | {"tnc": -0.009}), "more accurate on UCR")
    among = judged(table1(tnc=-0.009), "more accurate on UCR")
    assert (alone.verdict, among.verdict) == ("contradicted", "inconclusive")
    assert "chance among 7 comparisons" in among.reason


@pytest.mark.parametrize(
    ("method", "lead"), [("timesurl", 0.1), ("timesurl", -0.1), ("tst", 0.1), ("tst", -0.1)]
)
def test_changed_settings_decide_nothing(method, lead):
    found = judged(table1(tst=lead), "more accurate on UCR", overrides={method: {"n_steps": 10}})
    assert found.verdict == "inconclusive" and "changed the settings" in found.reason


@pytest.mark.parametrize(
    "fields", [{"options": {"classification": {"validation": True}}}, {"groups": dict.fromkeys(UCR, "own")}]
)
def test_validation_scores_and_own_files_test_no_claim(fields):
    assert claims.tally(claims.judge(by_task(suite(table1(), **fields)))) == ""


@pytest.mark.parametrize(
    ("gap", "verdict"), [(0, "supported"), (-0.01, "inconclusive"), (-0.03, "contradicted")]
)
def test_reaching_the_reported_accuracy(gap, verdict):
    cells = grid({"timesurl": [reported("TimesURL", [name]) + gap for name in UCR] + WOBBLE / 2}, UCR)
    found = judged(cells, "reported accuracy on UCR")
    assert (found.verdict, found.table) == (verdict, "table1-published")


def test_each_ablation_has_its_own_verdict():
    scores = {
        "timesurl": [0.9, 0.5, 0.7],
        "timesurl-no-mixing": [0.9, 0.52, 0.69],
        "timesurl-no-universum": [0.8, 0.41, 0.59],
        "timesurl-no-reconstruction": [0.95, 0.56, 0.75],
    }
    found = [one for one in claims.judge(by_task(suite(grid(scores, UEA, task="ablation")))) if one.table]
    assert [one.verdict for one in found] == [
        "inconclusive",
        "not run",
        "not run",
        "supported",
        "contradicted",
    ]
    assert found[0].reported.text == "+0.043"


def forecasts(datasets, seeds):
    return [
        done("forecasting", name, method, errors({h: level + h / 1e5 * i for h in (24, 48, 168)}), seed)
        for shift, name in enumerate(datasets)
        for seed in seeds
        for i, (method, level) in enumerate({"timesurl": 0.3 + (seed + shift) / 1e3, "cost": 0.1}.items())
    ]


@pytest.mark.parametrize(
    ("datasets", "seeds", "verdict", "over"),
    [
        (["ETTh1"], [0], "inconclusive", "1 seed"),
        (["ETTh1"], [0, 1, 2], "contradicted", "3 seeds"),
        (["ETTh1", "ETTh2"], [0, 1, 2], "inconclusive", "2 data sets"),
        (["ETTh1", "ETTh2", "ETTm1"], [0], "contradicted", "3 data sets"),
    ],
)
def test_horizons_are_no_independent_evidence_and_lower_errors_win(datasets, seeds, verdict, over):
    found = judged(forecasts(datasets, seeds), "forecasting error")
    assert (found.verdict, found.effect.over, found.partial) == (verdict, over, True)


def test_kpi7_stands_in_for_kpi_under_its_own_name():
    cells = [done("anomaly", "KPI-7", "timesurl", detection(0.3 + seed / 100), seed) for seed in range(3)]
    cells += [done("anomaly", "KPI-7", "sr", detection(0.6))]
    cells += [CellResult("anomaly", "Yahoo", "timesurl", 0, "unavailable")]
    found = judged(cells, "in KPI")
    assert (found.verdict, found.data, found.partial) == ("contradicted", "KPI-7 (7 of KPI's 29 ids)", True)
    assert found.reported is None
    assert judged(cells, "in Yahoo").reason == "No scores of TimesURL (not available)."


@pytest.mark.parametrize(("cost", "verdict"), [(0.02, "supported"), (0.1, "contradicted")])
def test_transfer_is_compared_with_pretraining_on_the_target(cost, verdict):
    cells = [
        accuracy(target, "timesurl", value, task="transfer", source=source)
        for target, wobble in zip(["Adiac", "Beef", "Coffee"], WOBBLE / 5, strict=False)
        for source, value in {target: 0.8, "CBF": 0.8 - cost + wobble}.items()
    ]
    found = judged(cells, "from CBF")
    assert (found.verdict, found.data) == (verdict, "3 of 9 targets of CBF")


@pytest.mark.parametrize(
    ("ours", "other", "theirs", "side"),
    [
        ([0.810], "tnc", [0.809], 0),
        ([0.9, 0.901], "tnc", [0.5, 0.5], 0),
        ([0.9, 0.9, 0.9], "tnc", [0.8, 0.8, 0.8], 0),
        ([0.9, 0.91, 0.92], "tnc", [0.5], 0),
        ([0.9, 0.91, 0.92], "dtw", [0.5], 1),
        ([0.5, 0.7, 0.9], "tnc", [0.55, 0.76, 0.95], -1),
    ],
)
def test_on_one_set_only_enough_paired_seeds_decide(ours, other, theirs, side):
    runs = {"timesurl": ours, other: theirs}
    cells = [
        accuracy("Beef", m, value, seed) for m, values in runs.items() for seed, value in enumerate(values)
    ]
    scores = by_task(suite(cells))["classification"]
    assert effect(scores, "timesurl", other, [("Beef", "")]).side() == side


SWEEP = {
    "mine[a=1]": [0.5, 0.6, 0.7],
    "mine[a=2]": [0.8, 0.91, 0.99],
    "timesurl": [0.7, 0.8, 0.9],
    "dtw": [0.9, 0.5, 0.6],
}


def test_own_methods_are_placed_and_beat_only_with_support():
    cells = [
        *grid(SWEEP, ["Beef", "Wine", "ERing"]),
        CellResult("classification", "Beef", "late", 0, "pending"),
    ]
    best, worst, late = standings(by_task(suite(cells))["classification"])
    assert (best.method, best.place, best.data) == ("mine[a=2]", "1 of 4", "3 data sets")
    assert (best.beats, best.loses_to, best.undecided) == (["TimesURL", "mine[a=1]"], [], 1)
    assert (worst.place, worst.loses_to) == ("4 of 4", ["mine[a=2]"])
    assert (late.mean, late.rank) == ("pending", None)


def test_summaries_and_headline():
    results = suite(grid(SWEEP | {"tnc": [0.1]}, ["Beef", "Wine", "ERing"]))
    found = {one.method: one for one in summaries(results)}
    ours = found["timesurl"]
    assert (ours.means["accuracy"], ours.rank) == pytest.approx((0.8, 7 / 3))
    assert (ours.datasets, ours.ranked, ours.parts["UCR"].means) == (3, 4, {"accuracy": 0.75})
    assert (found["tnc"].data, found["tnc"].rank) == ("1 of 3 data sets", 5)
    assert headline(results)[1:3] == [
        "Classification, 2 of 128 UCR data sets, Accuracy: mine[a=2] 0.855, TimesURL 0.750, DTW 0.700, "
        "mine[a=1] 0.550",
        "Classification, 3 data sets: mine[a=2] ranks 1 of 4; it beats 2 and loses to 0",
    ]
    assert headline(suite(table1()))[-1].startswith("The paper's claims: 1 supported, 1 contradicted")
    assert (headline(suite([])), summaries(suite([]))) == (["No scores yet."], [])
