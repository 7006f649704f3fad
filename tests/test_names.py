import inspect
import sys

import pytest

import conbrio


@pytest.mark.parametrize("package", [conbrio, conbrio.analysis, conbrio.cellular, conbrio.report])
def test_every_public_name_is_found(package):
    assert [name for name in dir(package) if not hasattr(package, name)] == []
    with pytest.raises(AttributeError, match="nothing"):
        _ = package.nothing


def test_the_parts_are_listed():
    assert {"analysis", "basic", "cellular", "ocean", "plan", "report"} <= set(dir(conbrio))


def test_all_but_ocean_is_there_without_dimod(monkeypatch):
    monkeypatch.setitem(sys.modules, "dimod", None)
    monkeypatch.delitem(sys.modules, "conbrio.ocean", raising=False)
    monkeypatch.delitem(vars(conbrio), "ocean", raising=False)
    exec("from conbrio import *", names := {})
    assert names["anneal"] is dict(inspect.getmembers(conbrio))["anneal"]
    with pytest.raises(AttributeError, match="needs dimod"):
        _ = conbrio.ocean
