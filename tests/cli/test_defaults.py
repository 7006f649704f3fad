"""A command repeats Python's defaults, so that --help need import no model. They must stay the same."""

import inspect

import pytest
import typer

import conbrio as cb
from conbrio.cli import app
from conbrio.cli.training.common import parse_each


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ("train dbn", cb.DBN),
        ("train rbm", cb.RBM),
        ("train mlp", cb.MLPClassifier),
        ("train boltzmann", cb.BoltzmannMachine),
        ("cellular", cb.cellular.run),
    ],
)
def test_a_command_has_the_defaults_of_python(words, target):
    command = typer.main.get_command(app)
    for word in words.split():
        command = command.commands[word]
    python = {name: parameter.default for name, parameter in inspect.signature(target).parameters.items()}
    given = {
        option.name: parse_each(option.default) if isinstance(option.default, str) else option.default
        for option in command.params
        if option.name in python and option.default is not None and not option.required
    }
    assert given
    assert given == {name: python[name] for name in given}
