"""The files of a training run: their names, their reservation before the work, and the checkpoint."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import filelock

from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.files import check_writable
from conbrio.core.model_file import ModelFile
from conbrio.core.naming import setting
from conbrio.models.storage import is_matlab, step_name
from conbrio.models.training_set import TrainingSet
from conbrio.parallel.team import Team
from conbrio.training.checkpoint import Checkpoint

DYING_SECONDS = 2  # that the ranks of a killed run may take to let go of its name

log = logging.getLogger(__name__)


def beside(output: Path, *words: object) -> Path:
    """Such as NAME.checkpoint.safetensors, for NAME.safetensors."""
    return output.with_name(".".join(map(str, [output.name.removesuffix(".safetensors"), *words, "safetensors"])))


@contextmanager
def reserved(output: Path, team: Team) -> Iterator[Path]:
    """Keep other runs from writing a model of this name, and its checkpoint, until the block ends."""
    if is_matlab(output):
        raise InputError(
            f"A .mat file cannot hold the scaling or the readout. Train to {output.with_suffix('.safetensors')}, "
            "then use conbrio convert."
        )
    with ExitStack() as held:
        if not team.on_lead(lambda: _lock(output, held, DYING_SECONDS)):
            raise InputError(f"Another run is training {output}. Wait for it, or choose another name.")
        yield output


@contextmanager
def free_name(data: Path, team: Team) -> Iterator[Path]:
    """A reserved name after the data. An interrupted run has written no model, so a resumed one comes to the same."""
    stem = data.resolve().name.partition(".")[0] or "model"
    names = (Path(f"{stem}{f'-{number}' if number > 1 else ''}.safetensors") for number in count(1))
    with ExitStack() as held:
        # A run may end between the first look and the lock.
        yield team.on_lead(lambda: next(n for n in names if not n.exists() and _lock(n, held, 0) and not n.exists()))


@contextmanager
def checkpointed(
    output: Path | None, named: Path | None, training: TrainingSet, team: Team, resume: bool, **metadata: str
) -> Iterator[Checkpoint | None]:
    """The checkpoint of a block that trains and saves `output`. Unless it is `named`, it goes when that succeeds."""
    path = named or (output and beside(output, "checkpoint"))
    if not path:
        yield None
        return
    checkpoint = Checkpoint(path, team, rest_of_model(training, **metadata), output, spare_old=not (resume or named))
    try:
        yield checkpoint
    except (KeyboardInterrupt, ConbrioError) as error:
        if checkpoint.written and (isinstance(error, KeyboardInterrupt) or isinstance(error.__cause__, OSError)):
            log.warning("The work so far is in %s. Run the same again with %s to go on.", path, setting("resume", True))
        raise
    if team.is_lead and not named:
        path.unlink(missing_ok=True)


def rest_of_model(training: TrainingSet, **metadata: str) -> ModelFile:
    steps = [training.preparation.to_step(step_name(training.preparation))] if training.preparation else []
    reading = {"notation": training.notation, "settled": training.settled}
    return ModelFile(steps, metadata | {key: value for key, value in reading.items() if value})


def _lock(output: Path, held: ExitStack, seconds: float) -> bool:
    """The system drops the lock however the process ends. A run that holds it may take it again."""
    check_writable(output)
    path = output.resolve().with_name(f".{output.resolve().name}.lock")
    check_writable(path)
    lock = filelock.FileLock(path, is_singleton=True)
    try:
        held.enter_context(lock.acquire(timeout=seconds))
    except filelock.Timeout:
        return False
    if lock.lock_counter == 1:
        held.callback(_remove, path)
    return True


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
