"""Made-up suite results for the report's tests."""

from statistics import fmean

import numpy as np

from timesurl import published
from timesurl.results import CellResult, SuiteResults
from timesurl.tasks.table import TASKS

AWKWARD = ['=my "net" <b>_50%|$(x)$', "_[a]* #1 & {b}\\ ~^`'"]
UCR = ["Adiac", "ArrowHead", "Beef", "CBF", "Coffee", "ECG200", "GunPoint", "MoteStrain", "Wine", "Car"]
UEA = ["BasicMotions", "ERing", "Libras"]
GROUPS = {
    **dict.fromkeys(UCR, "UCR"),
    **dict.fromkeys(UEA, "UEA"),
    **dict.fromkeys(["ETTh1", "ETTh2", "ETTm1", "Weather", "KPI", "KPI-7", "Yahoo"], "built-in"),
}
YAHOO_REASON = "Yahoo S5 is gated: request it and put it in data/yahoo/."
CAPPED = {"steps_capped": [1500, 6000], "versions": {"torch": "2.11"}, "hardware": "NVIDIA H100"}


def suite(cells, **fields):
    return SuiteResults(
        **{"name": "trial", "groups": GROUPS, "overrides": {}, "options": {}, "tuning_sets": []} | fields,
        cells=cells,
    )


def done(task, dataset, method, metrics, seed=0, **fields):
    return CellResult(task, dataset, method, seed, "done", metrics=metrics, **fields)


def accuracy(dataset, method, value, seed=0, task="classification", source="", **fields):
    return done(task, dataset, method, {source: {"accuracy": value}}, seed, source=source, **fields)


def grid(scores, datasets=("Beef", "Coffee"), **fields):
    return [
        accuracy(dataset, method, value, **fields)
        for method, values in scores.items()
        for dataset, value in zip(datasets, values, strict=False)
    ]


def reported(method, datasets):
    return fmean(published.figures("classification")[method, "accuracy"][name, ""] for name in datasets)


def errors(by_setting):
    return {str(setting): {"mse": mse, "mae": mse**0.5 * 0.8} for setting, mse in by_setting.items()}


def detection(f1):
    names = ["f1_adjusted", "precision_adjusted", "recall_adjusted", "f1", "auc_pr", "vus_pr"]
    return {"": {name: f1 * share for name, share in zip(names, [1, 1.2, 0.8, 0.3, 0.4, 0.5], strict=True)}}


def everything():
    """Every section, with examples, holes and awkward names."""
    rng = np.random.default_rng(0)
    cells = [*_classification(rng), *_long_series(rng), *_anomaly(rng)]
    return suite(
        cells,
        name=AWKWARD[0],
        overrides={"timesurl": {"n_steps": 20}},
        tuning_sets=["GunPoint", "ERing", "NATOPS"],
        published=["HIVE-COTE 2"],
        provenance={"timesurl": "0.1.0", "torch": "2.13"},
    )


def _classification(rng):
    methods = {"timesurl": 0.86, "ts2vec": 0.85, "dtw": 0.7, "minirocket": 0.93, AWKWARD[0]: 0.8}
    points = {key: rng.normal(0, s, (30, 2)).tolist() for key, s in [("negatives", 2), ("universums", 1)]}
    figure2 = {"anchor": [0, 0], "positive": [0.2, 0.1], **points}
    for dataset in [*UCR, *UEA, AWKWARD[1]]:
        for i, (method, level) in enumerate(methods.items()):
            for seed in [0] if method == "dtw" else [0, 1]:
                value = level + rng.uniform(-0.05, 0.05)
                yield accuracy(
                    dataset,
                    method,
                    value,
                    seed,
                    seconds=40 / 3**i,
                    device="cpu",
                    params={"depth": i},
                    origin=AWKWARD[0] * (method == "dtw"),
                )
        yield CellResult("classification", dataset, "tnc", 0, "failed", "The loss is <nan> at step 3.")
    for dataset in UEA:
        for i, method in enumerate(TASKS["ablation"].methods):
            for seed in (0, 1):
                curve = np.linspace(0, 0.5 + i / 10, 200) + rng.normal(0, 0.1, 200)
                extras = {"example": {} if i else figure2, "curves": {"proxy_accuracy": curve.tolist()}}
                yield accuracy(dataset, method, rng.normal(0.9 - i / 200, 0.01), seed, "ablation", **extras)
    for target in UCR[:5]:
        for source in {"CBF": None, target: None}:
            yield accuracy(target, "timesurl", rng.uniform(0.8, 0.9), task="transfer", source=source)


def _long_series(rng):
    wave = np.sin(np.arange(96) / 5) + rng.normal(0, 0.1, 96)
    truth, hidden = [None, *wave[1:].tolist()], (rng.random(96) < 0.25).tolist()
    for dataset in ["ETTh1", "ETTh2", "Weather"]:
        for method, level in {"timesurl": 0.04, "linear": 0.02, AWKWARD[1]: 0.3}.items():
            guess = (wave + rng.normal(0, 0.15, 96)).tolist()
            example = {"horizon": 24, "history": truth[:72], "truth": truth[72:], "forecast": guess[72:]}
            metrics = errors({h: level * (h / 24) ** 0.4 for h in (24, 48, 168, 336, 720)})
            yield done("forecasting", dataset, method, metrics, example=example)
        yield done("forecasting", dataset, "informer", errors({24: 0.1}), **CAPPED)
        yield CellResult("forecasting", dataset, "informer", 0, "pending")
    for method, level in {"timesurl": 0.6, "interpolation": 0.3}.items():
        filled = (wave + rng.normal(0, level / 3, 96)).tolist()
        example = {"ratio": 0.25, "truth": truth, "hidden": hidden, "filled": filled}
        metrics = errors({ratio: level * (0.2 + ratio) for ratio in (0.125, 0.25, 0.375, 0.5)})
        yield done("imputation", "ETTh1", method, metrics, example=example)


def _anomaly(rng):
    labels = np.isin(np.arange(300), range(140, 150))
    scores = rng.random(300) + 3 * labels
    example = {
        "values": (np.sin(np.arange(300) / 9) + 2 * labels).tolist(),
        "labels": labels.tolist(),
        "scores": [None, *scores[1:].tolist()],
        "threshold": 3.5,
        "alarms": (scores > 3.5).tolist(),
    }
    for method, f1 in {"timesurl": 0.6, "sr": 0.5, "random": 0.1}.items():
        yield done("anomaly", "KPI-7", method, detection(f1), example=example)
        yield CellResult("anomaly", "Yahoo", method, 0, "unavailable", YAHOO_REASON)
