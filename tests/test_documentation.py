"""The API page follows the docstrings, and every example runs and shows what it says."""

import doctest
import inspect
import re
import runpy
import socket
from pathlib import Path

import pytest

import timesurl
from docs import api_page

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def offline(monkeypatch, tmp_path):
    def refuse(*args):
        raise AssertionError("an example must need no network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.chdir(tmp_path)


def test_the_api_page_is_current():
    assert sorted(api_page.NAMES) == sorted(timesurl.__all__)
    assert api_page.PAGE.read_text(encoding="utf-8") == api_page.page(), "run `make api`"


@pytest.mark.parametrize("name", timesurl.__all__)
def test_a_public_name_documents_its_parameters_and_results(name):
    public = getattr(timesurl, name)
    for one in (public, *api_page.public_methods(public).values()):
        doc = api_page.docstring(one)
        described = {part.strip() for entry in doc.params for part in entry.arg_name.split(",")}
        assert {parameter.name for parameter in api_page.parameters(one)} <= described, one
        if inspect.isclass(one):
            assert any(entry.args[0] == "attribute" for entry in doc.params)
        elif inspect.signature(one).return_annotation is not None:
            assert doc.returns, one


@pytest.mark.parametrize("name", timesurl.__all__)
def test_a_docstrings_example_runs(name, offline):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(getattr(timesurl, name)), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert attempted and not failed


def figures(script, pattern, capsys):
    runpy.run_path(str(EXAMPLES / script))
    return [float(figure) for figure in re.findall(pattern, capsys.readouterr().out)]


def test_the_forecast_follows_the_promotion(offline, capsys):
    (error,) = figures("forecast_with_intervals.py", r"Mean absolute error: (\S+)", capsys)
    assert error < 4  # the noise alone gives 2.4, and a missed promotion about 15


def test_the_imputer_beats_straight_lines(offline, capsys):
    lines, imputer = figures("fill_gaps.py", r"error of [\w ]+: (\S+)", capsys)
    assert imputer < lines / 3


def test_the_daily_job_alarms_during_the_leak_only(offline, capsys):
    assert figures("watch_a_sensor.py", r"(\d+) alarms", capsys) == [0, 6, 0]


def test_both_classifiers_tell_summer_from_winter(offline, capsys):
    accuracies = figures("classify_series.py", r"Accuracy of [\w ]+: (\S+)", capsys)
    assert len(accuracies) == 2 and min(accuracies) > 0.75
