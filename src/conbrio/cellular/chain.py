"""The templates that a run goes through, each with the user's settings and its number of steps."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from conbrio.cellular.library import named
from conbrio.cellular.options import MOST_STEPS
from conbrio.cellular.stability import SHORTEST
from conbrio.cellular.template import Template
from conbrio.core.errors import InputError
from conbrio.core.naming import setting

type Templates = str | Template | Sequence[str | Template]


class Stage(NamedTuple):
    template: Template
    steps: int | None = None  # None: until it has settled
    max_steps: int | None = None


def choose(templates: Templates, has_second: bool, **changes: Any) -> list[Template]:
    """A change that is None leaves each template its own setting."""
    listed: list[Any] = list(templates) if isinstance(templates, list | tuple) else [templates]
    if not listed or not all(isinstance(each, str | Template) for each in listed):
        raise InputError("The template must be a name, a Template(A, B, z), or a list of these.")
    changes = {name: value for name, value in changes.items() if value is not None}
    chain = [_replaced(each, **changes) for each in listed]
    needy = [template.name for template in chain if template.needs_second]
    if needy and not has_second:
        raise InputError(f"The template {needy[0]!r} works on two images. Give the other one as {setting('second')}.")
    if has_second and not needy:
        raise InputError(f"No template here uses a second image. Leave it out, or give {setting('start', 'second')}.")
    return chain


@lru_cache(64, typed=True)
def _replaced(template: str | Template, **changes: Any) -> Template:
    """Kept, since checking a template takes a good part of a small run."""
    return (template if isinstance(template, Template) else named(template)).replace(**changes)


def schedule(template: Template, steps: int | None, time: float | None, max_steps: int | None) -> Stage:
    """The step is shortened a little if it does not divide the time."""
    if sum(limit is not None for limit in (steps, time, max_steps)) > 1:
        raise InputError(f"Give only one of {setting('steps')}, {setting('time')} and {setting('max_steps')}.")
    if steps is not None:
        return Stage(template, steps)
    time = template.time if time is None else time
    if time is None:
        return Stage(template, None, max_steps)
    if time / template.dt > MOST_STEPS:
        raise InputError(f"A time of {time:g} is over {MOST_STEPS:,} steps. Give a shorter one.")
    if 0 < time < SHORTEST:
        raise InputError(f"A time of {time:g} would be lost in rounding. Give at least {SHORTEST:g}.")
    steps = math.ceil(time / template.dt * (1 - 1e-12))
    return Stage(template if math.isclose(steps * template.dt, time) else template.replace(dt=time / steps), steps)
