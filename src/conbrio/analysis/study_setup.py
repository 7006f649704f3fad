"""What comes before the numerosity study's measurements: its seed and its stimuli."""

import logging
from functools import partial
from pathlib import Path

from conbrio.analysis.stimuli import STREAM, split, stimuli_of
from conbrio.core import random
from conbrio.core.errors import InputError
from conbrio.core.naming import setting
from conbrio.core.phrases import dimensions
from conbrio.datasets.numerosity import SHAPE, Stimuli, make_stimuli
from conbrio.formats.dataset import Dataset
from conbrio.models.data import Data
from conbrio.models.examples import Expectation
from conbrio.models.matching import by_name
from conbrio.models.model import Model
from conbrio.models.outputs import beside
from conbrio.models.storage import load
from conbrio.parallel.team import Team

log = logging.getLogger(__name__)


def settled_seed(seed: int | None, resumed: Path | None, team: Team) -> int:
    """The stimuli depend on the seed, so a run that goes on with the model `resumed` needs the one it began with."""

    def settle() -> int:
        saved = [path for path in (beside(resumed, "checkpoint"), resumed) if path.exists()] if resumed else []
        if not saved:
            return random.settle_seed(seed)
        earlier = Model.of(load(saved[0])).belief_net.seed_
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
    source: Data, test: Data | None, shape: tuple[int, ...] | None, seed: int, model: Model | None
) -> tuple[Stimuli, Stimuli]:
    """The test stimuli are those of `test`, or the file's own test part, or else some that are held out."""
    expected, scaler = model.expectation if model else Expectation(None, 0, None), model and model.scaler
    data = by_name(
        source.numbers_for(expected, for_testing=False), scaler.names if scaler else expected.columns, source.name
    )
    stimuli, held_out = (
        stimuli_of(data, source.name, shape, scaler.image if scaler else None),
        test.numbers_for(expected, True) if test is not None else data.test,
    )
    if held_out is None:
        train, new = split(stimuli, seed)
        log.info("Held out %s of the images to test on.", f"{len(new):,}")
        return train, new
    name = (source if test is None else test).name
    new = stimuli_of(by_name(held_out, data.columns, name), name, shape, stimuli.image)
    if (found := _form(new)) != (wanted := _form(stimuli)):
        raise InputError(f"The test stimuli have {found} values each, but those of {source.name} have {wanted}.")
    return stimuli, new


def images_of(stimuli: Stimuli) -> Data:
    """Without their numerosities, which a belief net is never told."""
    return Data(Dataset(stimuli.X, image=stimuli.image), name="The set of stimuli")


def _form(stimuli: Stimuli) -> str:
    return dimensions(stimuli.image.shape if stimuli.image else stimuli.X.shape[1:])
