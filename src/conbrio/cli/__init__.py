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

import conbrio
from conbrio.cli import applying, basic, cellular, converting, generating, planning, setup, solving, study, training
from conbrio.cli.flags import with_flags
from conbrio.cli.terminal import complain, prepare_streams
from conbrio.core.errors import ConbrioError, InputError

INTERRUPTED = 130
YOUNG_OBJECTS = 50_000  # between collections. Imports and compiling make millions that last
UsageError: Any = typer.BadParameter.__base__  # Click's, or that of Typer's own copy of Click

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(training.demo, applying.evaluate, applying.predict, applying.transform, generating.sample, generating.report),
    *(solving.solve, cellular.cellular, basic.basic, converting.convert, planning.plan, setup.fetch, setup.info),
):
    app.command()(with_flags(command))
app.add_typer(training.app, name="train")
app.add_typer(study.app, name="study")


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
        _fail(2 if isinstance(error, InputError) else 1, partial(_blame, str(error)))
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
