"""`read_table` and `load_dataset` document every parameter, and their examples run."""

import doctest
import inspect
from dataclasses import fields

import pytest

from timesurl import load_dataset, read_table
from timesurl.data.files import reading
from timesurl.data.files.options import Options


@pytest.mark.parametrize("function", [read_table, load_dataset])
def test_the_examples_run(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (examples,) = doctest.DocTestFinder().find(function, globs={})
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted > 0 and result.failed == 0


@pytest.mark.parametrize("function", [read_table, load_dataset])
def test_every_parameter_is_documented(function):
    for name in inspect.signature(function).parameters:
        assert f"\n{name} : " in inspect.getdoc(function)


def test_read_table_passes_on_every_option(monkeypatch):
    given = {field.name: field.name for field in fields(Options)}

    def stop(**options):
        raise LookupError(options)

    monkeypatch.setattr(reading, "Options", stop)
    with pytest.raises(LookupError) as stopped:
        read_table("a.csv", **given)
    assert stopped.value.args == (given,)


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match=r"read_table\(\) got an unexpected keyword argument 'seperator'"):
        read_table("a.csv", seperator=";")
