"""Arrays of a user's text, whose size does not grow with its longest item."""

from collections.abc import Sequence

import numpy as np

from conbrio.core.memory import Array

WIDEST = 32  # letters. A fixed-width array gives every item four bytes for each letter of the longest


def text_array(texts: Sequence[str]) -> Array:
    """NumPy's fixed-width strings, which sort fast and save with no pickle; or `str` objects if any text is long."""
    return np.array(texts, str if max(map(len, texts), default=0) <= WIDEST else object)
