"""conbrio train dbn and rbm, and conbrio demo."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import conbrio
from conbrio.cli import options
from conbrio.cli.applying import as_belief_net, open_model
from conbrio.cli.ranks import assemble
from conbrio.cli.terminal import answer, check_output
from conbrio.cli.training import outcomes
from conbrio.cli.training.common import Output, Resume, Test, check_files, each, parse_each, read_scaled
from conbrio.core import settings
from conbrio.core.errors import InputError


def belief_net(
    context: typer.Context,
    data: options.Data,
    output: Output,
    labels: options.Labels = None,
    target: options.Target = None,
    variable: options.Variable = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    test: Test = None,
    test_labels: options.Labels = None,
    hidden: Annotated[str | None, each("N", "Hidden units. By default 500,500,2000 for dbn, 256 for rbm.")] = None,
    units: Annotated[
        str, Option(metavar="KIND", help="binary; spin, for -1 and 1; or gaussian, for real-valued data.")
    ] = "binary",
    iterative: Annotated[bool, Option("--iterative", help="Let every layer learn in every epoch.")] = False,
    frozen: Annotated[
        Path | None,
        Option(metavar="MODEL", help="A net to build on and leave as it is. --hidden starts with its sizes."),
    ] = None,
    epochs: Annotated[str, each("N", "Passes through the data.")] = "50",
    batch_size: Annotated[str, each("N", "Patterns a step; auto is 125, or fewer for little data.")] = "auto",
    learning_rate: Annotated[str, each("X", "auto suits the rule: for the paper's it is 0.1.")] = "auto",
    rate_decay: Annotated[str, each("NAME", "none or linear. auto is none for the paper's rule.")] = "auto",
    momentum: Annotated[str, each("X", "The share of a step that is carried on; auto is 0.9 for cd.")] = "auto",
    initial_momentum: Annotated[str, each("X", "The momentum of the first epochs; auto is at most 0.5.")] = "auto",
    initial_epochs: Annotated[str, each("N", "How many epochs take the initial momentum.")] = "5",
    weight_cost: Annotated[str, each("X", "The pull of each weight towards 0; auto is 0.0002 for cd.")] = "auto",
    weight_sd: Annotated[str, each("X", "The spread of the starting weights; auto is 0.1 or 0.01.")] = "auto",
    sampler: Annotated[
        str, each("NAME", "cd, pcd for persistent chains, or tempering. auto is cd, or pcd for gaussian.")
    ] = "auto",
    gibbs_steps: Annotated[str, each("K", "The k of CD-k.")] = "1",
    temperatures: Annotated[str, each("N", "How many, for tempering.")] = "10",
    centered: Annotated[
        bool | None, Option(help="Follow the centred gradient. By default, but for binary units with cd.")
    ] = None,
    sparsity_target: Annotated[str, each("X", "The mean hidden activity to aim for, or none.")] = "none",
    sparsity_rate: Annotated[str, each("X", "How hard to aim for it.")] = "0.1",
    precision: Annotated[str, each("NAME", "Of the products: auto, float32 or bfloat16.")] = "auto",
    shuffle: Annotated[bool, Option(help="Take the rows in a new order in each epoch.")] = True,
    repeats: Annotated[
        int, Option(metavar="N", help="Train so many nets, with seeds that count on, and give the errors' mean and sd.")
    ] = 1,
    snapshots: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save the net as it learns and, given labels, its readouts' errors.")
    ] = None,
    snapshot_every: Annotated[int, Option(metavar="N", help="Epochs between snapshots.")] = 1,
    fine_tune: Annotated[
        bool,
        Option("--fine-tune", help="Make MODEL a classifier, by back-propagation. The belief net is kept beside it."),
    ] = False,
    fine_tune_epochs: Annotated[int | None, Option(metavar="N", help="Passes through the data in fine-tuning.")] = None,
    fine_tune_with: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE", help="Any other setting of the classifier, such as dropout=0.2. It can be repeated."
        ),
    ] = None,
    resume: Resume = False,
    image_shape: options.ImageShape = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    ranks: options.Ranks = None,
    mpi: options.Mpi = False,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    team = assemble(ranks, mpi)
    check_files(team, output, data, labels, test, test_labels)
    from conbrio.belief.dbn import LAYER_SETTINGS
    from conbrio.belief.repeats import copies
    from conbrio.workflows import belief_training, belief_tuning, inputs

    net = conbrio.DBN() if context.info_name == "dbn" else conbrio.RBM()
    net.set_params(shuffle=shuffle, random_state=seed, threads=threads, device=device, verbose=not quiet)
    net.set_params(centered="auto" if centered is None else centered, rate_decay=parse_each(rate_decay, none="none"))
    given = {name: context.params[name] for name in LAYER_SETTINGS if name not in ("shuffle", "centered", "rate_decay")}
    if context.info_name == "dbn":
        net.set_params(iterative=iterative)
    elif frozen or iterative:
        raise InputError("--frozen and --iterative need more than one layer. Use conbrio train dbn.")
    if hidden:
        given["hidden_layer_sizes" if context.info_name == "dbn" else "n_hidden"] = hidden
    net.set_params(**{name: parse_each(text) for name, text in given.items()})
    net.check_settings()
    if (fine_tune_epochs is not None or fine_tune_with) and not fine_tune:
        raise InputError("--fine-tune-epochs and --fine-tune-with need --fine-tune.")
    tuning = _tuning_settings(fine_tune_epochs, fine_tune_with or [])
    count = settings.whole("--repeats", repeats)
    outputs = [output] if count == 1 else [belief_training.numbered(output, n) for n in range(1, count + 1)]
    orders = [
        belief_training.Order(
            copy,
            belief_tuning.pretrained_path(path) if fine_tune else path,
            snapshots / str(number) if snapshots and count > 1 else snapshots,
        )
        for number, (copy, path) in enumerate(zip(copies(net, count), outputs, strict=True), 1)
    ]
    for path in dict.fromkeys([*outputs, *(order.output for order in orders)]):
        check_files(team, path, data, labels, test, test_labels)
        team.on_lead(partial(check_output, path, frozen))

    below = as_belief_net("--frozen", open_model(frozen), frozen) if frozen else None
    scaling = inputs.scaler_of(below) if below else net.visible_units
    scaler, examples, held_out, source = read_scaled(
        data, labels, target, variable, test, test_labels, image_shape, (sheet, encoding, decimal), scaling
    )
    if fine_tune and examples.y is None:
        raise InputError("--fine-tune needs a label for each row. Give them with --labels or --target.")
    for path in outputs if fine_tune and resume else ():
        team.on_lead(partial(belief_tuning.adopt_untuned, net, path))
    trained = belief_training.train_each(
        orders,
        scaler,
        examples,
        held_out,
        team,
        resume=resume,
        test_source=source,
        frozen=below.net if below else (),
        snapshot_every=snapshot_every,
    )
    told = []
    for parts, order, path in zip(trained, orders, outputs, strict=True):
        tuned = None
        if fine_tune:
            tuned = belief_tuning.tune(
                order.net, scaler, examples, held_out, path, team, resume=resume, settings=tuning
            )
        if parts:
            told.append(outcomes.of_model(parts, order.output, tuned, path))
    if told:
        facts, lines = told[0] if count == 1 else outcomes.of_repeats([facts for facts, _ in told])
        answer(json, facts | {"ranks": team.size}, *lines)


def demo(
    folder: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write.")] = Path(),
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = "auto",
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a small net on built-in digits, and write its report."""
    model, page = folder / "conbrio-demo.safetensors", folder / "conbrio-demo.html"
    check_output(model)
    check_output(page)
    from conbrio.datasets.digits import small_digits
    from conbrio.report import write_report
    from conbrio.workflows import belief_training, inputs

    examples, test = small_digits()
    inputs.tell(examples, "scikit-learn's digits")
    net = conbrio.DBN((100, 300), batch_size=25, random_state=seed, threads=threads, device=device, verbose=not quiet)
    parts = belief_training.train(net, inputs.fit_scaler(examples), examples, test, model, conbrio.Team())
    assert parts
    write_report(parts.pipeline(), page, test.values, title="A deep belief net on small digits")
    facts, lines = outcomes.of_net(parts)
    answer(
        json, facts | {"model": model, "report": page}, *lines, f"Saved {model}", f"Open {page} to see what it learned."
    )


def _tuning_settings(epochs: int | None, pairs: list[str]) -> dict[str, Any]:
    """Checked now, since fine-tuning starts only when the belief net is trained."""
    from conbrio.perceptron.classifier import MLPClassifier

    settings: dict[str, Any] = {} if epochs is None else {"epochs": epochs}
    known = sorted(MLPClassifier().get_params().keys() - {"hidden_layer_sizes", "activation", "standardize", "loss"})
    for pair in pairs:
        name, _, text = pair.partition("=")
        if (name := name.strip().replace("-", "_")) not in known or not text:
            raise InputError(f"--fine-tune-with takes NAME=VALUE, not {pair!r}. The names are {', '.join(known)}.")
        value = parse_each(text, none="none" if name == "rate_decay" else None)
        settings[name] = {"true": True, "false": False}.get(text.lower(), value)
    MLPClassifier(**settings).check_settings()
    return settings
