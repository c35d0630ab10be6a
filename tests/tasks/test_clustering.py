"""Clustering, from its protocol to its table and rank plot."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from baselines.raw import RawValues
from tests.report.synthetic import UCR, done, suite
from tests.tasks.synthetic import LABELLED, pretrained
from timesurl.data.sets import LabelledSet
from timesurl.errors import Unsupported
from timesurl.report.build import build
from timesurl.tasks import clustering


def levels(*values):
    return np.array(values, dtype=float)[:, None, None] * np.ones((4, 1))


def test_test_series_join_the_nearest_of_the_training_splits_clusters():
    train, test = levels(0, 1, 10, 11), levels(0, 4, 6, 100)
    data = LabelledSet("set", train, np.array(list("aabb")), test, np.array(list("aabb")))
    assert clustering.evaluate(RawValues(), data, 0).metrics == {"": pytest.approx({"ari": 1, "nmi": 1})}
    # Still two clusters, which hold 1 bit of these classes' 1.5.
    three = replace(data, test_labels=np.array(list("aabc")))
    assert clustering.evaluate(RawValues(), three, 0).metrics[""] == pytest.approx(
        {"ari": 4 / 7, "nmi": 1 / 1.25}
    )


def test_an_encoders_vectors_separate_plain_classes():
    encoder = pretrained("classification", LABELLED)
    assert clustering.evaluate(encoder, LABELLED, 0).metrics[""]["ari"] == 1


def test_the_seed_fixes_the_clusters():
    X, labels = np.random.default_rng(0).normal(size=(60, 20, 1)), np.array(list("abcdef" * 10))
    data = LabelledSet("noise", X, labels, X, labels)
    first, again, other = (clustering.evaluate(RawValues(), data, seed) for seed in (0, 0, 1))
    assert first == again != other


def test_a_classifier_is_unsupported():
    with pytest.raises(Unsupported, match="needs an encoder"):
        clustering.is_direct(LinearDiscriminantAnalysis())


def test_raw_values_fill_gaps_and_padding():
    X = np.array([[[1, 5], [np.nan, 6], [3, np.nan]]])
    assert RawValues().fit(X).transform(X).tolist() == [[1, 5, 2, 6, 3, 6]]


def test_the_report_has_its_table_and_rank_plot(tmp_path):
    cells = [
        done("clustering", name, method, {"": {"ari": ari, "nmi": 1 - ari}})
        for name in UCR
        for method, ari in {"timesurl": 0.4, "untrained": 0.7, "raw": 0.2}.items()
    ]
    build(suite(cells), tmp_path)
    assert {path.stem for path in tmp_path.glob("*/*")} >= {"clustering", "ranks-clustering-ucr"}
    table = (tmp_path / "tables/clustering.md").read_text("utf-8")
    assert "| 10 of 128 UCR data sets | Avg. ARI | 0.400 | **0.700** | 0.200 |" in table
    assert "the control Untrained (+0.300" in table and "beats TimesURL in ARI" in table
