"""What comes before the numerosity study's measurements: its seed, its stimuli and its trained net."""

import logging
from functools import partial
from pathlib import Path

from conbrio.analysis.stimuli import STREAM, split, stimuli_of
from conbrio.belief.dbn import DBN
from conbrio.core import random
from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.phrases import dimensions
from conbrio.datasets.numerosity import SHAPE, Stimuli, make_stimuli
from conbrio.formats.dataset import Dataset
from conbrio.formats.reading import Source
from conbrio.parallel.team import Team
from conbrio.workflows import belief_training, inputs, runs
from conbrio.workflows.models import Parts, load

log = logging.getLogger(__name__)


def settled_seed(seed: int | None, resumed: Path | None, team: Team) -> int:
    """The stimuli depend on the seed, so a run that goes on with the model `resumed` needs the one it began with."""

    def settle() -> int:
        saved = [path for path in (runs.checkpoint_path(resumed), resumed) if path.exists()] if resumed else []
        if not saved:
            return random.settle_seed(seed)
        earlier = Parts.of(load(saved[0])).net.seed_
        if seed not in (None, earlier):
            raise InputError(
                f"Cannot resume: {saved[0]} has the seed {earlier}, not {seed}. Leave out {setting('random_state')}."
            )
        return earlier

    return team.on_lead(settle)


def generated(copies: int, shape: tuple[int, ...] | None, seed: int, threads: int) -> tuple[Stimuli, Stimuli]:
    """The training images, which are `make_stimuli`'s for the seed, and half as many new ones."""
    make = partial(make_stimuli, shape=shape or SHAPE, threads=threads)
    stimuli = make(copies, random_state=seed)
    new = make((copies + 1) // 2, random_state=int(random.generator(seed, STREAM).integers(2**31, 2**62)))
    log.info("Made %s images to learn from, and %s to test on.", f"{len(stimuli):,}", f"{len(new):,}")
    return stimuli, new


def from_files(
    source: Source, test: Source | None, shape: tuple[int, ...] | None, seed: int, parts: Parts | None
) -> tuple[Stimuli, Stimuli]:
    """The test stimuli are those of `test`, or the file's own test part, or else some that are held out."""
    scaler = parts.scaler if parts else None
    data = _ordered(inputs.read_and_tell(source, scaler), scaler.columns if scaler else None, source)
    stimuli = stimuli_of(data, source.path, shape)
    held_out = inputs.read_and_tell(test, scaler, for_testing=True) if test else data.test
    if held_out is None:
        train, new = split(stimuli, seed)
        log.info("Held out %s of the images to test on.", f"{len(new):,}")
        return train, new
    new = stimuli_of(_ordered(held_out, data.columns, test or source), (test or source).path, shape)
    if (found := _form(new)) != (wanted := _form(stimuli)):
        raise InputError(f"The test stimuli have {found} values each, but those of {source.path} have {wanted}.")
    return stimuli, new


def check_fit(parts: Parts, stimuli: Stimuli) -> None:
    """Refuse stimuli that are unlike those which a trained model takes."""
    inputs.scaled(Dataset(stimuli.X, image=stimuli.image), inputs.scaler_of(parts), "The set of stimuli")


def train(net: DBN, stimuli: Stimuli, new: Stimuli, output: Path, team: Team, *, resume: bool) -> Parts | None:
    """Learn from the images alone, and save the model. Only the lead gets it."""
    data, test = (Dataset(part.X, image=part.image) for part in (stimuli, new))
    return belief_training.train(net, inputs.fit_scaler(data), data, test, output, team, resume=resume)


def _ordered(data: Dataset, columns: tuple[str, ...] | None, source: Source) -> Dataset:
    return inputs.by_name(data, columns, source.path) if columns and data.columns not in (None, columns) else data


def _form(stimuli: Stimuli) -> str:
    return dimensions(stimuli.image.shape if stimuli.image else stimuli.X.shape[1:])
