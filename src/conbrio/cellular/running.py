"""Run templates on an image."""

import logging
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from conbrio.cellular import transient
from conbrio.cellular.chain import Stage, Templates, choose, schedule
from conbrio.cellular.frames import FrameRecorder
from conbrio.cellular.images import as_cells, check_centred, checked_image, is_grey
from conbrio.cellular.net import FOR_FRONTS, FOR_TRANSIENTS, STAGES, Net, Solver
from conbrio.cellular.options import LARGEST, CellularOptions
from conbrio.cellular.result import Result
from conbrio.cellular.template import Template
from conbrio.core import settings
from conbrio.core.compilation import clock
from conbrio.core.memory import Array, fingerprint
from conbrio.core.naming import setting
from conbrio.core.options import takes
from conbrio.core.threads import thread_count
from conbrio.parallel.team import Team
from conbrio.training.progress import LOG_SECONDS, Progress

log = logging.getLogger(__name__)


@takes(CellularOptions)
def run(image: ArrayLike, template: Templates, options: CellularOptions) -> Result:
    """Integrate dx/dt = -x + A * y + B * u + z, with y = clip(x, -1, 1) and `image` as u.

    Parameters
    ----------
    image : True or 1 is black, and False or -1 is white. So is 0, among whole numbers with no -1.
    template : a name from `TEMPLATES`, a `Template`, or a list of these, each of which gets the last one's output.
        The options apply to all of them.

    Examples
    --------
    >>> ring = np.pad([[False]], 1, constant_values=True)
    >>> int(cb.cellular.run(ring, "hole-filling").black.sum())
    9
    """
    began, team, start = clock(), options.team or Team(), options.start
    image = checked_image("The image", image)
    second = None if options.second is None else checked_image("The second image", options.second, 1, image.shape)
    states = None if start is None or np.isscalar(start) else checked_image("The start", start, LARGEST, image.shape)
    biases = _checked_bias(options.bias, image.shape)
    changes = {"start": start if states is None else 0, "boundary": options.boundary, "dt": options.dt}
    templates = choose(template, second is not None, **changes)
    first = templates[0]
    if first.binary or (first.growth > 0 and not first.z and not np.any(biases)):
        check_centred("The image", image)
    if second is not None and any(each.binary and each.needs_second for each in templates):
        check_centred("The second image", second)
    chain = [schedule(each, options.steps, options.time, options.max_steps) for each in templates]
    solver = Solver(STAGES[options.method], options.tolerance, thread_count(options.threads, team.neighbours), team)
    recorder = FrameRecorder(options.frames)
    if team.size > 1:
        arrays = {"the image": image, "the second image": second, "the start": states, "the bias": biases}
        others = {name: getattr(options, name) for name in ("method", "tolerance", "frames", "gather")}
        _agree(team, chain, arrays | others)

    done, elapsed, thresholded, cut_short = 0, 0.0, False, False
    for stage in chain:
        name, partner = stage.template.name, second if stage.template.needs_second else None
        if stage.template.binary and any(is_grey(each) for each in (image, partner) if each is not None):
            log.warning("%s is for black-and-white images, so grey was thresholded at 0, midway from -1 to 1.", name)
            thresholded = True
        net = Net(stage.template, image.shape, solver, FOR_FRONTS if stage.steps is None else FOR_TRANSIENTS)
        net.start(*_inputs(stage.template, image, partner, states), biases)
        taken, settled, ended_by = _integrate(net, stage, recorder, options.verbose and team.is_lead)
        done, elapsed = done + taken, elapsed + taken * stage.template.dt
        if stage is chain[-1] or ended_by == "limit":
            break
        cut_short |= not settled and stage.template.time is None
        image = net.finish()[1]
    recorder.end(net)
    if ended_by == "limit":
        log.warning("%s has not settled after %s steps, so its output is not final.", name, f"{taken:,}")
    (state, output), settled = net.finish(options.gather), settled and not cut_short
    return Result(output, state, done, elapsed, settled, ended_by, name, thresholded, clock() - began, recorder.frames)


def _checked_bias(bias: ArrayLike, shape: tuple[int, ...]) -> Array | float:
    if np.isscalar(bias):
        return settings.real(setting("bias"), bias, LARGEST, -LARGEST)
    return as_cells(checked_image("The bias", bias, LARGEST, shape))


def _agree(team: Team, chain: list[Stage], facts: Mapping[str, object]) -> None:
    named = {"the number of templates": len(chain), **facts}
    for number, stage in enumerate(chain, 1):
        own = vars(stage.template) | {"steps": stage.steps, "max_steps": stage.max_steps}
        named |= {f"{name} of template {number}": value for name, value in own.items()}
    team.agree({name: fingerprint(value) if isinstance(value, np.ndarray) else value for name, value in named.items()})


def _inputs(
    template: Template, image: Array, second: Array | None, states: Array | None
) -> tuple[Array, Array | float]:
    """u, and the first state."""
    u = as_cells(image, template.binary)
    other = u if second is None else as_cells(second, template.binary)
    start = template.start if isinstance(template.start, float) else {"image": u, "second": other}[template.start]
    return np.maximum(u, other) if template.input == "union" else u, start if states is None else as_cells(states)


def _integrate(net: Net, stage: Stage, recorder: FrameRecorder, shown: bool) -> transient.Outcome:
    """Run the net, with a progress bar where its end is known, and otherwise with a line now and then."""
    template, steps, max_steps = stage
    progress, done, told = Progress(steps or 1, shown), 0, clock()

    def advance(net: Net, length: int) -> None:
        nonlocal done, told
        recorder.advance(net, length)
        done += length
        if shown and steps:
            progress.advance(length, clock() - told, template.name)
            told = clock()
        elif shown and clock() - told > LOG_SECONDS:
            progress.say(f"Still moving at step {done:,}")
            told = clock()

    if steps is None:
        return transient.settle(max_steps, net, advance)
    with progress:
        return transient.run_for(steps, net, advance)
