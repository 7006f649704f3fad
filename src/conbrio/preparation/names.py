"""Names of columns, categories and classes, matched from one file to another."""

from collections.abc import Sequence

import numpy as np

from conbrio.core.errors import InputError


def loosely(name: str) -> str | float:
    """What stays of a name when another program saves it: TRUE for True, 7 for 007, and 1,0 for 1.0."""
    try:
        return float(name.replace(",", "."))
    except ValueError:
        return " ".join(name.casefold().replace("_", " ").split())


def as_texts(given: str | float | Sequence[str | float]) -> tuple[str, ...]:
    """An option that takes one value or several."""
    return tuple(str(each).strip() for each in np.atleast_1d(np.array(given, object)))


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The place among `names` of each wanted one that is there, exactly or else but for case and spacing."""
    places: dict[object, list[int]] = {}
    asked = set(wanted)
    for place, name in enumerate(names):
        places.setdefault(name if name in asked else (loosely(name),), []).append(place)
    found = {name: there for name in wanted if (there := places.get(name) or places.get((loosely(name),)))}
    if twice := [name for name, there in found.items() if len(there) > 1]:
        raise InputError(f"The table has {len(found[twice[0]])} columns called {twice[0]}. Rename all but one.")
    return {name: there[0] for name, there in found.items()}
