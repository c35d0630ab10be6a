"""The SVM search beside the release's: `python -m benchmarks.svm DATA [SET[:ENCODER] ...]`.

Both get the same vectors, and must choose the same C and predict the same. The time is that of `fit`.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.common import CHECKOUT, RELEASE, cpu_seconds, header, peak_gb, released_code, row, with_code

ENCODERS: dict[str, tuple[str, dict[str, Any]]] = {
    "timesurl": ("TimesURL", {}),
    "untrained": ("TimesURL", {"n_steps": 0}),
    "timesurl-plus": ("TimesURLPlus", {}),
    "timesurl-plus-untrained": ("TimesURLPlus", {"n_steps": 0}),
}
CASES = ["LSST:timesurl", "LSST:untrained", "Crop:untrained", "Adiac:untrained"]
MOST_TEST_CASES = 2500


def encode(folder: str, name: str, encoder: str, path: str) -> str:
    """Save the vectors, and describe the training set."""
    import timesurl
    from timesurl.data.builtin.load import load
    from timesurl.data.sets import LabelledSet
    from timesurl.tasks.views import labelled_view

    data, (class_name, params) = load(name, Path(folder)), ENCODERS[encoder]
    assert isinstance(data, LabelledSet)
    model = getattr(timesurl, class_name)(random_state=0, **params)
    train, test = labelled_view(data.train, data.test[:: -(-len(data.test) // MOST_TEST_CASES)], model)
    model.fit(train)
    np.savez(path, train=model.transform(train), test=model.transform(test), labels=data.train_labels)
    return f"{len(train):,} in {len(set(data.train_labels))} classes"


def search(path: str) -> dict[str, Any]:
    from timesurl.tasks.classification import KernelSVM  # where both versions have it

    saved, svm = np.load(path), KernelSVM()
    seconds = cpu_seconds(svm.fit, saved["train"], saved["labels"])
    predictions = svm.predict(saved["test"]).tolist()
    return {"cost": [seconds, peak_gb()], "result": [svm.penalty_, predictions]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=CASES, help=f"encoders: {', '.join(ENCODERS)}")
    options, agreed = parser.parse_args(), []
    header("set", "encoder", "cases", RELEASE, "now", "ratio", "C", "same C and predictions")
    with released_code() as release, TemporaryDirectory() as scratch:
        for case in options.cases:
            name, _, encoder = case.partition(":")
            encoder, path = encoder or "timesurl", f"{scratch}/vectors.npz"
            shape = with_code(CHECKOUT, encode, str(options.data.absolute()), name, encoder, path)
            before, now = (with_code(code, search, path) for code in (release, CHECKOUT))
            agreed.append(before["result"] == now["result"])
            costs = ["{:.1f} s, {:.1f} GB".format(*found["cost"]) for found in (before, now)]
            ratio, penalty = f"{before['cost'][0] / now['cost'][0]:.1f}x", f"{now['result'][0]:g}"
            row([name, encoder, shape, *costs, ratio, penalty, "yes" if agreed[-1] else "NO"])
    if not all(agreed):
        raise SystemExit("the search's result differs from the release's")


if __name__ == "__main__":
    main()
