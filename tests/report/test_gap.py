"""Variants, oracles and pretrained models in the tables."""

from dataclasses import replace

import pytest

from tests.report.synthetic import grid, reported, suite
from timesurl.report.build import build, section
from timesurl.report.scores import by_task
from timesurl.report.summary import headline, summaries
from timesurl.report.table import to_markdown
from timesurl.report.tables.latex import to_latex

SCORES = {
    "timesurl": [0.5, 0.6],
    "timesurl-tuned": [0.6, 0.6],
    "timesurl-oracle": [0.7, 0.8],
    "ts2vec": [0.4, 0.7],
}


def tables(cells):
    return {table.name: table for table in section(by_task(suite(cells))["classification"]).tables}


def test_an_oracle_is_in_no_table_or_rank_but_its_own():
    found, plain = tables(grid(SCORES)), grid({name: SCORES[name] for name in SCORES if "oracle" not in name})
    assert "never ranked" in found.pop("table1-gap").briefs[0]
    assert all(table.rows == tables(plain)[name].rows for name, table in found.items())
    assert headline(suite(grid(SCORES))) == headline(suite(plain))
    assert summaries(suite(grid(SCORES))) == summaries(suite(plain))


def test_the_share_of_the_gap_is_over_the_sets_that_all_finished():
    cells = grid(SCORES) + grid({"timesurl": [0.1]}, ["Wine"])
    base, tuned, oracle, published = tables(cells)["table1-gap"].rows
    gap = reported("TimesURL", ["Beef", "Coffee"]) - 0.55
    assert (base[3].value, published[4].value) == pytest.approx((0.55, gap))
    assert (tuned[-1], oracle[-1]) == (f"{5 / gap:.0f} %", f"{20 / gap:.0f} %")


def test_an_oracle_is_in_no_figure(tmp_path):
    cells = [replace(cell, seconds=5.0) for cell in grid(SCORES)]
    build(suite(cells), tmp_path / "with")
    build(suite([cell for cell in cells if "oracle" not in cell.method]), tmp_path / "without")
    drawn = [
        {one.name: one.read_bytes() for one in folder.glob("figures/*.png")} for folder in tmp_path.iterdir()
    ]
    assert "accuracy-time.png" in drawn[0] and drawn[0] == drawn[1]


def test_a_suite_of_only_an_oracle_has_a_report(tmp_path):
    build(suite(grid({"ts2vec-oracle": [0.7, 0.8]})), tmp_path)
    assert "0.750" in (tmp_path / "tables" / "table1-gap.md").read_text()


def test_a_pretrained_model_is_marked_wherever_it_is_named():
    cells = grid({"timesurl": [0.5, 0.6], "chronos-2": [0.7, 0.7]})
    found = tables(cells)
    for table in (found["table1"], found["table1-summary"], found["table1-paired"]):
        assert "Chronos-2§" in to_markdown(table) and "may have seen" in table.briefs[0]
        assert r"\textsuperscript{\S}" in to_latex(table)
    assert "Chronos-2 0.700 (may have seen the data)" in headline(suite(cells))[0]
