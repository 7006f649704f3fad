"""Tables that are too large for the device. They stay on the host, and their rows go over as they are needed."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from conbrio.core.memory import Floats
from conbrio.dense.tensors import places


class HostTable:
    """A table in the host's memory. Indexing it as a tensor copies those rows to the device."""

    def __init__(self, array: Floats, device: torch.device) -> None:
        self._array, self._device, self.ndim, self.shape = array, device, array.ndim, array.shape
        self._row_axes = 2 if array.ndim == 3 else 1
        self.row_bytes = 4 * math.prod(array.shape[self._row_axes :])

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, index: tuple[Tensor, ...]) -> Tensor:
        return torch.from_numpy(self._array[tuple(part.cpu().numpy() for part in index)]).to(self._device)

    def window(self, rows: int) -> Window:
        listed, row = self.shape[: self._row_axes], self.shape[self._row_axes :]
        return Window(
            torch.zeros(rows, *row, dtype=torch.float32, device=self._device),
            torch.zeros(listed, dtype=torch.int32, device=self._device),
            self.ndim,
        )

    def show(self, window: Window, order: Tensor, host_order: Tensor) -> None:
        """Bring the rows in `order` into the window. The host collects them while the device is still at work."""
        rows = self[places(self, host_order)]
        numbers = torch.arange(rows.numel() // window.rows[0].numel(), dtype=torch.int32, device=self._device)
        window.rows[: len(numbers)] = rows.reshape(-1, *window.rows.shape[1:])
        window.places[places(self, order)] = numbers.view(rows.shape[: rows.ndim - window.rows.ndim + 1])


@dataclass
class Window:
    """Some rows of a `HostTable`, at a fixed address on the device, which are indexed as the whole table is."""

    rows: Tensor
    places: Tensor  # where each of the table's rows was last put
    ndim: int

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: tuple[Tensor, ...]) -> Tensor:
        return self.rows[self.places[index]]
