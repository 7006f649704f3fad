"""The conbrio command. Each command imports what it needs when it runs, so that --help is instant."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

import conbrio
from conbrio.cli import applying, basic, cellular, converting, planning, setup, solving, study, training
from conbrio.cli.flags import with_flags
from conbrio.cli.terminal import complain, drop_unwritten_output, prepare_streams
from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import WriteError

INTERRUPTED = 130
YOUNG_OBJECTS = 50_000  # between collections. Imports and compiling make millions that last
UsageError: Any = typer.BadParameter.__base__  # Click's, or that of Typer's own copy of Click


class _InOrder(TyperGroup):
    """Typer would list the groups last, and train belongs first."""

    def list_commands(self, context: Any) -> list[str]:
        return sorted(super().list_commands(context), key=lambda name: name != "train")


def _group(*commands: Callable[..., None], **settings: Any) -> typer.Typer:
    group = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None, **settings)
    for command in commands:
        group.command(short_help=(command.__doc__ or "").partition("\n")[0])(with_flags(command))
    return group


app = _group(
    *(applying.evaluate, applying.predict, applying.transform, applying.sample, applying.report, converting.convert),
    *(solving.solve, cellular.cellular, basic.basic, planning.plan, training.demo, setup.fetch, setup.info),
    cls=_InOrder,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, summary, commands in (
    ("train", "Train a belief net, a perceptron or a Boltzmann machine.", training.COMMANDS),
    ("study", "Run a study, from its stimuli to its report.", [study.numerosity]),
):
    app.add_typer(_group(*commands), name=name, help=summary, short_help=summary)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"conbrio {conbrio.__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """A fast simulator for the classic neural nets. Start with: conbrio demo"""


def main() -> None:
    os.environ["MPLBACKEND"] = "agg"
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or the last collection walks every module
    prepare_streams()
    signals: list[int] = []

    def interrupt(number: int, _: object) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, interrupt)
    try:
        sys.exit(app(prog_name="conbrio", standalone_mode=False) or 0)
    except UsageError as error:
        show = error.show
        _fail(2, lambda _: show())
    except ConbrioError as error:
        drop_unwritten_output()
        # Neuro-Basic gives every failure its line, but a full disk is not the program's mistake.
        is_bad_input = isinstance(error, InputError) and not isinstance(error.__cause__, WriteError)
        _fail(2 if is_bad_input else 1, partial(_blame, str(error)))
    except MemoryError:
        _fail(1, partial(_blame, "Out of memory. Use smaller layers or batches, or give large data as a .npy file."))
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            _fail(INTERRUPTED)
        raise
    except Exception:
        if signals:  # the compiler, stopped inside a callback, raises something else
            _fail(INTERRUPTED)
        raise


def _blame(message: str, who: str) -> None:
    complain(f"On {who}: {message}" if who else message)


def _fail(status: int, explain: Callable[[str], None] = lambda _: None) -> NoReturn:
    """Say it once, however many ranks there are. If they have not met yet, they meet for that."""
    from conbrio.parallel.job import Job
    from conbrio.parallel.launch import launched_as

    if not Job.joined and status != INTERRUPTED and "--mpi" in sys.argv and launched_as().size > 1:
        with suppress(InputError):
            Job.join()
    if Job.joined:
        Job.joined.fail(status, explain)
    else:
        explain("")
    sys.exit(status)
