"""MUSIC's communication model (Müller, Kocheisen and Gunzinger 1993, section 1).

No member says where its data goes or where its input comes from. Each says which rows of one virtual array it
produces and which it wants, and the messages follow from that.
"""

import weakref
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from conbrio.core import settings
from conbrio.core.errors import ConbrioError, InputError
from conbrio.core.memory import Array
from conbrio.parallel.team import Team


class Overlap(NamedTuple):
    """Rows that one member produces and one wants: where they lie in each one's own part."""

    produced: slice
    wanted: slice


class DataBlock:
    """An array that exists only in parts. Creating it is MUSIC's Init_comm.

    Write `produced`, call `ready`, compute something else, and call `wait`. That fills `wanted`, which holds until
    `produced` is next written: where they can, the two share memory.

    Parameters
    ----------
    team : the members, each of which creates the block.
    shape, dtype : of the whole array.
    produces, wants : slices of its first axis; by default, this member's share and the whole. Rows that several members
        produce are added up. `wants` may reach past either end, with no counting from the back.
    wrap : rows past an end come from the other end. If not, they are this member's to fill, with a boundary value say.

    Examples
    --------
    >>> block = cb.DataBlock(cb.Team(), 3, wants=range(-1, 4), wrap=True)
    >>> block.produced[:] = 1, 2, 3
    >>> block.ready()
    >>> block.wait()
    array([3., 1., 2., 3., 1.], dtype=float32)
    """

    produced: Array
    wanted: Array

    def __init__(
        self,
        team: Team,
        shape: int | tuple[int, ...],
        produces: slice | range | None = None,
        wants: slice | range | None = None,
        *,
        dtype: DTypeLike = np.float32,
        wrap: bool = False,
    ) -> None:
        length, *row = (settings.whole("A block's shape", size) for size in np.atleast_1d(np.array(shape, object)))
        self._team, self._moving, self._bytes = team, False, 0
        self._sums: list[tuple[Array, list[Array]]] = []
        self._requests: list[Any] = []
        self._partners: dict[int, int] = {}
        if team.size == 1 and all(part is None or _rows(part, length) == range(length) for part in (produces, wants)):
            self.produced = self.wanted = np.zeros((length, *row), dtype)  # planning would outlast a small job
            return
        team.agree({"a block's shape": (length, *row), "its dtype": np.dtype(dtype).name, "its wrapping": wrap})
        own = team.share(length) if produces is None else produces, slice(length) if wants is None else wants
        parts = [(_rows(produced, length), _rows(wanted, length)) for produced, wanted in team.collect(own)]
        _check_supply(parts, length, wrap)
        produced, wanted = parts[team.rank]
        incoming = [
            (rank, o) for rank, (theirs, _) in enumerate(parts) for o in _overlaps(theirs, wanted, length, wrap)
        ]
        outgoing = [
            (rank, o) for rank, (_, theirs) in enumerate(parts) for o in _overlaps(produced, theirs, length, wrap)
        ]
        stretches = list(_stretches([overlap.wanted for _, overlap in incoming]))
        summing = any(len(sources) > 1 for _, sources in stretches)

        self.wanted = np.zeros((len(wanted), *row), dtype)
        inside = wanted.start <= produced.start and produced.stop <= wanted.stop and not summing
        offset = produced.start - wanted.start
        self.produced = self.wanted[offset:][: len(produced)] if inside else np.zeros((len(produced), *row), dtype)

        arrivals = []  # for each of `incoming`, where its rows are once the messages are in
        for rank, overlap in incoming:
            place = self.wanted[overlap.wanted]
            arrivals.append(
                self.produced[overlap.produced] if rank == team.rank else place.copy() if summing else place
            )
        for rows, sources in stretches:
            target, terms = self.wanted[rows], [arrivals[index][part] for index, part in sources]
            if not np.may_share_memory(target, terms[0]):
                self._sums.append((target, terms))

        tag = team.new_tag()
        sends = [(self.produced[overlap.produced], rank) for rank, overlap in outgoing if rank != team.rank]
        receives = [(array, rank) for array, (rank, _) in zip(arrivals, incoming, strict=True) if rank != team.rank]
        self._requests = [team.comm.Recv_init(*r, tag) for r in receives] + [
            team.comm.Send_init(*s, tag) for s in sends
        ]
        self._partners = {
            id(request): rank for request, (_, rank) in zip(self._requests, receives + sends, strict=True)
        }
        self._bytes = sum(array.nbytes for array, _ in sends)
        weakref.finalize(self, _free, self._requests)

    def ready(self) -> None:
        """MUSIC's Data_ready: `produced` is complete. Until `wait`, change none of its rows that anyone wants."""
        if self._moving:
            raise ConbrioError("ready() was called twice. Call wait() between the two.")
        for request in self._requests:
            request.Start()
        self._moving = True
        self._team.bytes_sent += self._bytes

    def wait(self) -> Array:
        """MUSIC's Wait_data: return `wanted`, once it is complete."""
        if not self._moving:
            raise ConbrioError("wait() was called with nothing under way. Call ready() first.")
        self._team.wait(self._requests, self._partners)
        self._moving = False
        for target, terms in self._sums:  # in the order of the ranks, so that all get the same bits
            if len(terms) == 1:
                target[...] = terms[0]
            else:
                np.add(terms[0], terms[1], target)
                for term in terms[2:]:
                    target += term
        return self.wanted


def _rows(part: object, length: int) -> range:
    if isinstance(part, slice | range) and part.step in (None, 1):
        rows = range(part.start or 0, length if part.stop is None else part.stop)
        if rows.start <= rows.stop:
            return rows
    raise InputError(f"A part of a block is a slice from a first row to a later one, with no step, not {part!r}.")


def _overlaps(produced: range, wanted: range, length: int, wrap: bool) -> Iterator[Overlap]:
    for lap in range(wanted.start // length, wanted.stop // length + 1) if wrap else [0]:
        origin = produced.start + lap * length
        start, stop = max(origin, wanted.start), min(origin + len(produced), wanted.stop)
        if start < stop:
            yield Overlap(slice(start - origin, stop - origin), slice(start - wanted.start, stop - wanted.start))


def _stretches(parts: list[slice]) -> Iterator[tuple[slice, list[tuple[int, slice]]]]:
    """Cut overlapping parts at every edge. Each stretch comes with the parts that cover it, and its place in each."""
    for start, stop in pairwise(sorted({edge for part in parts for edge in (part.start, part.stop)})):
        covering = [(index, part.start) for index, part in enumerate(parts) if part.start <= start < part.stop]
        if covering:
            yield slice(start, stop), [(index, slice(start - origin, stop - origin)) for index, origin in covering]


def _check_supply(parts: list[tuple[range, range]], length: int, wrap: bool) -> None:
    """Every member checks all, so that all raise the same error."""
    for rank, (produced, _) in enumerate(parts):
        if produced.start < 0 or produced.stop > length:
            raise InputError(
                f"Rank {rank} produces rows {produced.start}:{produced.stop} of a block that has {length}."
            )
    reached = 0
    for start, stop in [*sorted((produced.start, produced.stop) for produced, _ in parts), (length, length)]:
        for rank, (_, wanted) in enumerate(parts if start > reached else []):
            if any(_overlaps(range(reached, start), wanted, length, wrap)):
                raise InputError(f"Rank {rank} wants some of rows {reached}:{start}, which no rank produces.")
        reached = max(reached, stop)


def _free(requests: list[Any]) -> None:
    for request in requests:
        request.free()
