import io
import sys

import pytest

import conbrio as cb


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def printed(capsys, monkeypatch):
    """Runs a program with `answers` on standard input, and gives what it printed."""

    def run(source, answers="", **options):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answers))
        cb.basic.run(source, **options)
        return capsys.readouterr().out

    return run
