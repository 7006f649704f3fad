"""The refusal of NaN and infinity, wherever data comes in."""

import numpy as np

from conbrio.core.errors import InputError
from conbrio.core.memory import Array


def check_finite(piece: Array, first_row: int = 0, source: str = "The data") -> None:
    if not np.isfinite(piece).all():
        row, column = np.argwhere(~np.isfinite(piece))[0]
        found = "NaN" if np.isnan(piece[row, column]) else "infinity"
        raise InputError(
            f"{source} has {found} in row {first_row + row + 1}, column {column + 1} (counting from 1). "
            "Put a number there, or remove the row."
        )
