"""conbrio train, with a file for each family of models, and conbrio demo."""

import typer

from conbrio.cli.training.belief import belief_net, demo
from conbrio.cli.training.boltzmann import boltzmann_machine
from conbrio.cli.training.mlp import perceptron

__all__ = ["app", "demo"]

app = typer.Typer(no_args_is_help=True, help="Train a model.")
app.command(
    "dbn",
    help="Train a deep belief net and, where there are labels, a linear readout or a fine-tuned classifier.\n\n"
    "An option shown with ',...' takes one value for all layers, or one for each: --epochs 20,20,50.",
)(belief_net)
app.command("rbm", help="Train a restricted Boltzmann machine and, where there are labels, a linear readout.")(
    belief_net
)
app.command("mlp")(perceptron)
app.command("boltzmann")(boltzmann_machine)
