"""Run templates on an image."""

import logging
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from conbrio.cellular import transient
from conbrio.cellular.chain import Stage, Templates, choose, schedule
from conbrio.cellular.frames import FrameRecorder
from conbrio.cellular.images import as_cells, checked_image, is_grey
from conbrio.cellular.net import FOR_FRONTS, FOR_TRANSIENTS, STAGES, Net, Solver
from conbrio.cellular.result import Result
from conbrio.cellular.template import LARGEST, Template
from conbrio.core import settings
from conbrio.core.compilation import clock
from conbrio.core.memory import Array, fingerprint
from conbrio.core.threads import thread_count
from conbrio.parallel.team import Team
from conbrio.training.progress import LOG_SECONDS, Progress

MOST_FRAMES = 1000

log = logging.getLogger(__name__)


def run(
    image: ArrayLike,
    template: Templates,
    *,
    second: ArrayLike | None = None,
    start: ArrayLike | str | None = None,
    bias: ArrayLike = 0,
    boundary: float | str | None = None,
    dt: float | None = None,
    steps: int | None = None,
    time: float | None = None,
    max_steps: int | None = None,
    tolerance: float = 1e-5,
    method: str = "euler",
    frames: int = 0,
    threads: int | None = None,
    team: Team | None = None,
    gather: bool = True,
    verbose: bool = False,
) -> Result:
    """Integrate dx/dt = -x + A * y + B * u + z, with y = clip(x, -1, 1) and `image` as u.

    Parameters
    ----------
    image : True or 1 is black, and False or -1 is white. So is 0, among whole numbers with no -1.
    template : a name from `TEMPLATES`, a `Template`, or a list of these, each of which gets the last one's output.
        The other settings apply to all of them.
    second : the second image, for templates such as "and".
    start, boundary, dt : in place of the template's own. `start` may also be an array.
    bias : a number, or an array with one for each cell, that is added to z.
    steps, time : run for so long. By default, until the net has settled.
    max_steps : give up on its settling after so many. By default, when it has stopped getting anywhere.
    tolerance : the net has settled when no |dx/dt| is above it.
    method : "euler", or "heun", which is of second order.
    frames : keep up to so many frames of the transient.
    threads, team : neither changes a bit of the result. Every rank gives the whole image.
    gather : whether every rank gets the whole result. If not, each gets its own rows, `team.share(height)`.
    verbose : show progress.
    """
    began, team = clock(), team or Team()
    image = checked_image("The image", image)
    second = None if second is None else checked_image("The second image", second, 1, image.shape)
    states = None if start is None or np.isscalar(start) else checked_image("The start", start, LARGEST, image.shape)
    biases = _checked_bias(bias, image.shape)
    templates = choose(template, second is not None, start=start if states is None else 0, boundary=boundary, dt=dt)
    chain = [schedule(each, steps, time, max_steps) for each in templates]
    method, tolerance = settings.choice("method", method, list(STAGES)), settings.real("tolerance", tolerance)
    solver = Solver(STAGES[method], tolerance, thread_count(threads, team.neighbours), team)
    recorder = FrameRecorder(0 if frames == 0 else settings.whole("frames", frames, 2, MOST_FRAMES))
    gather = settings.flag("gather", gather)
    if team.size > 1:
        arrays = {"the image": image, "the second image": second, "the start": states, "the bias": biases}
        _agree(team, chain, arrays | {"method": method, "tolerance": tolerance, "frames": frames, "gather": gather})

    done, elapsed, thresholded, cut_short = 0, 0.0, False, False
    for stage in chain:
        name, partner = stage.template.name, second if stage.template.needs_second else None
        if stage.template.binary and any(is_grey(each) for each in (image, partner) if each is not None):
            log.warning("%s is for black-and-white images, so grey was thresholded at 0, midway from -1 to 1.", name)
            thresholded = True
        net = Net(stage.template, image.shape, solver, FOR_FRONTS if stage.steps is None else FOR_TRANSIENTS)
        net.start(*_inputs(stage.template, image, partner, states), biases)
        taken, settled, ended_by = _watch(net, stage, recorder, verbose and team.is_lead)
        done, elapsed = done + taken, elapsed + taken * stage.template.dt
        if stage is chain[-1] or ended_by == "limit":
            break
        cut_short |= not settled and stage.template.time is None
        image = net.finish()[1]
    recorder.end(net)
    if ended_by == "limit":
        log.warning("%s has not settled after %s steps, so its output is not final.", name, f"{taken:,}")
    (state, output), settled = net.finish(gather), settled and not cut_short
    return Result(output, state, done, elapsed, settled, ended_by, name, thresholded, clock() - began, recorder.frames)


def _checked_bias(bias: ArrayLike, shape: tuple[int, ...]) -> Array | float:
    if np.isscalar(bias):
        return settings.real("bias", bias, LARGEST, -LARGEST)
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


def _watch(net: Net, stage: Stage, recorder: FrameRecorder, shown: bool) -> transient.Outcome:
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
