"""The named templates. Their weights are the published ones of the MatCNN and CANDY libraries.

Each has the boundary that gives no wrong pixel, and the longest step that does.
"""

import difflib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from conbrio.cellular.template import Template
from conbrio.core.errors import InputError


def _around(centre: float, edge: float, corner: float) -> list[list[float]]:
    return [[corner, edge, corner], [edge, centre, edge], [corner, edge, corner]]


def _binary(name: str, description: str, *weights: Any, **settings: Any) -> Template:
    return _grey(name, description, *weights, **{"boundary": -1, "binary": True} | settings)


def _grey(name: str, description: str, *weights: Any, **settings: Any) -> Template:
    usual: dict[str, Any] = {"name": name, "description": description, "boundary": "zero-flux", "dt": 1}
    return Template(*weights, **usual | settings)


_TEMPLATES = (
    _binary("edge", "Keeps the black pixels that touch white.", 1, _around(8, -1, -1), -1),
    _grey("grey-edge", "Marks the dark side of the edges in a grey image.", 2, _around(8, -1, -1), -0.5),
    _binary("corner", "Keeps the black pixels with at most three black neighbours.", 1, _around(4, -1, -1), -5),
    _binary("hole-filling", "Fills the white areas that black encloses.", _around(3, 1, 0), 4, -1, start=1),
    _binary(
        "connected-components",
        "Counts each row's black runs, as dots at its right end.",
        [1, 2, -1],
        start="image",
    ),
    _binary("shadow", "Casts a shadow to the left.", [0, 2, 2], 2, start=1),
    _binary("dilation", "Grows black by a pixel.", 0, _around(1, 1, 0), 4),
    _binary("erosion", "Shrinks black by a pixel.", 0, _around(1, 1, 0), -4),
    _grey("threshold", "Makes black what is darker than mid-grey. A bias moves the level.", 2, start="image"),
    _binary(
        "reconstruction",
        "Keeps the objects that the second image marks.",
        *(_around(4, 0.5, 0.5), 4, 3),
        start="second",
        input="union",
    ),
    _binary("despeckle", "Removes lone black pixels.", 1, _around(8, 1, 1), -1),
    _binary("and", "Black where the image and the second image both are.", 2, 1, -1, start="second"),
    _binary("or", "Black where the image or the second image is.", 2, 1, 1, start="second"),
    _binary("not", "Swaps black and white.", 1, -2),
    _grey(
        "smoothing",
        "Lets each pixel's neighbours pull it to black or white.",
        _around(2, 1, 0),
        start="image",
        boundary=0,
        dt=0.25,
    ),
    _grey(
        "halftone",
        "Renders grey as a pattern of dots.",
        *(_around(1.03, -0.1, -0.07), _around(0.32, 0.1, 0.07)),
        start="image",
    ),
    _grey("diffusion", "Blurs, the more the longer it runs.", _around(0, 0.15, 0.1), start="image", dt=0.1, time=10),
)
TEMPLATES: Mapping[str, Template] = MappingProxyType({template.name: template for template in _TEMPLATES})


def named(name: str) -> Template:
    """Case, `_` for `-` and the spelling of grey make no difference."""
    key = "-".join(name.lower().replace("gray", "grey").replace("_", " ").split())
    if key not in TEMPLATES:
        close = difflib.get_close_matches(key, TEMPLATES, 1)
        hint = f"Did you mean {close[0]}?" if close else f"The names are {', '.join(TEMPLATES)}."
        raise InputError(f"There is no template {name!r}. {hint}")
    return TEMPLATES[key]
