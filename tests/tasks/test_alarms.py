"""Adjusted F1 on cases small enough to work out on paper. An x is a label or an alarm; a space is a gap."""

import numpy as np
import pytest

from timesurl.tasks.alarms import adjusted_counts, f1_scores, thin_alarms


def parse(text):
    ticks = np.array([at for at, mark in enumerate(text) if mark != " "])
    return np.array([text[at] == "x" for at in ticks]), ticks


@pytest.mark.parametrize(
    ("labels", "alarms", "counts"),
    [
        ("..xxxxx..", "....x....", (5, 0, 0)),  # two steps late: still in time
        ("..xxxxx..", ".....x...", (0, 0, 5)),  # three steps late: missed, yet no false alarm
        ("..xxxxx..", ".x.....x.", (0, 2, 5)),  # just before and just after
        ("xxx......", "x........", (3, 0, 0)),  # at the start
        ("......xxx", "........x", (3, 0, 0)),  # at the end
        ("xx.....xx", ".x..x....", (2, 1, 2)),
        ("..x......", "...x.....", (0, 1, 1)),  # within the delay, but after the segment
        (".xx  xxx.", ".x.  ....", (2, 0, 3)),  # a gap makes two segments
        (".xxxx xx.", "..... .x.", (2, 0, 4)),  # and the second has a delay of its own
        (".........", "..x......", (0, 1, 0)),
    ],
)
def test_adjusted_counts(labels, alarms, counts):
    assert adjusted_counts(parse(alarms)[0], *parse(labels), delay=2) == counts


def test_f1():
    assert f1_scores(2, 1, 2) == pytest.approx((2 / 3, 1 / 2, 4 / 7))
    assert f1_scores(0, 0, 0) == (0, 0, 0)


@pytest.mark.parametrize(("alarms", "kept"), [("xxxxxxx", "x..x..x"), ("x  x.x", "x  x..")])
def test_an_alarm_soon_after_another_is_dropped(alarms, kept):
    np.testing.assert_array_equal(thin_alarms(*parse(alarms), delay=2), parse(kept)[0])
