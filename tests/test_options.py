"""What follows from an option's one declaration, and the docstrings of all that is public."""

import doctest
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from commands import conbrio
from matplotlib import pyplot as plt

import conbrio as cb
from conbrio.cli import reference

ROOT = Path(__file__).parents[1]
PUBLIC = {
    f"{package.__name__}.{name}": thing
    for package in (cb, cb.analysis, cb.basic, cb.cellular, cb.plan, cb.report, cb.ocean)
    for name in getattr(package, "__all__", ["BoltzmannSampler"])
    if inspect.isfunction(thing := getattr(package, name)) or inspect.isclass(thing)
}
MADE_BY_USERS = {  # records and errors are only ever given to them
    name: thing
    for name, thing in PUBLIC.items()
    if not (inspect.isclass(thing) and (issubclass(thing, tuple | Exception) or thing is cb.Scores))
}


@pytest.mark.parametrize("name", MADE_BY_USERS)
def test_a_public_name_documents_its_parameters_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, parameters = (
        inspect.getdoc(PUBLIC[name]),
        inspect.signature(PUBLIC[name]).parameters,
    )
    assert [each for each in parameters if not re.search(rf"\b{each}\b", text.partition(">>>")[0])] == []
    names = {"cb": cb, "np": np, "Path": Path, "__name__": "example"}
    with mock.patch.dict(cb.basic.table.builtins()):
        outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, names, name, None, 0))
    plt.close("all")
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize(
    ("call", "ours"),
    [
        (lambda: cb.MLPClassifier(max_iter=5), "epochs"),
        (lambda: cb.MLPRegressor().set_params(alpha=0.1), "weight_cost"),
        (lambda: cb.RBM(n_components=5), "n_hidden"),
        (lambda: cb.DBN(n_components=5), "hidden_layer_sizes"),
        (lambda: cb.BoltzmannMachine(seed=5), "random_state"),
        (lambda: cb.anneal(None, num_reads=5), "reads"),
        (lambda: cb.basic.run("m = train_mlp(letters(), max_iter = 3)"), "epochs"),
        (lambda: cb.RBM(epoch=5), "epochs"),
    ],
)
def test_another_librarys_keyword_is_told_ours(call, ours):
    with pytest.raises(cb.InputError, match=f"Use {ours}\\."):
        call()


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs/options.md").read_text() == reference.page() + "\n"


def test_the_help_lists_train_first_and_cuts_nothing_off():
    listed = conbrio("-h").out.partition("Commands:\n")[2]
    assert listed.split()[0] == "train"
    for text in listed, conbrio("train", "-h").out.partition("Commands:\n")[2]:
        assert text.strip()
        assert "..." not in text


def test_the_shell_completes_a_word_with_nothing_heavy_imported():
    program = "import sys, atexit, conbrio.cli as c; atexit.register(lambda: print('numpy' in sys.modules)); c.main()"
    words = {"_CONBRIO_COMPLETE": "complete_bash", "COMP_WORDS": "conbrio train mlp --activation t", "COMP_CWORD": "4"}
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | words, text=True) == "tanh\nFalse\n"
    )


@pytest.mark.heavy
def test_a_type_checker_sees_real_types(tmp_path):
    (tmp_path / "use.py").write_text(
        "import conbrio as cb\ncb.MLPClassifier(activation='rellu')\nreveal_type(cb.load('m'))\n"
        "cb.train(cb.RBM(), 'data', cv='3')\ncb.cellular.run('image', 'edge').nothing\ncb.RBM(3, sampler='pcd')\n"
    )
    found = subprocess.run(
        [sys.executable, "-m", "mypy", tmp_path / "use.py"], capture_output=True, text=True, cwd=ROOT
    )
    assert set(re.findall(r"use\.py:(\d): error", found.stdout)) == {"2", "4", "5"}
    assert re.search(r"use\.py:3: note: Revealed type is .*RBM \| .*DBN", found.stdout)
