"""A quadratic function of two-valued variables, to be minimised or maximised."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from conbrio.boltzmann.frames import Labels, as_dict, has_names, is_pandas, ordered_labels, square
from conbrio.core import settings
from conbrio.core.errors import InputError, as_input_errors
from conbrio.core.masks import masked_as_nan
from conbrio.core.memory import Array, check_fits

type Vartype = Literal["binary", "spin"]
type Sense = Literal["min", "max"]
type State = Array | dict[Hashable, int]

MOST_VARIABLES = 2**31 - 1
LARGEST = 1e150  # so that no sum of coefficients overflows


@dataclass(frozen=True, eq=False)
class Problem:
    """value(x) = offset + sum(linear * x) + sum(couplings * x[first] * x[second]), with x in {0, 1} or in {-1, +1}.

    Each pair occurs once, with first < second. Build one with `from_qubo`, `from_ising` or `from_terms`.

    Parameters
    ----------
    linear : The coefficient of each variable.
    first, second, couplings : The two variables of each pair, and its coefficient.
    offset : A constant.
    vartype : "binary" for variables that are 0 or 1, or "spin" for -1 or +1.
    sense : "min" or "max", whichever is sought.
    labels : The variables' names, or None where they are numbered from 0.

    Examples
    --------
    >>> cb.Problem.from_qubo({("a", "a"): -1, ("a", "b"): 4}).labels
    ('a', 'b')
    """

    linear: Array = field(repr=False)
    first: Array = field(repr=False)
    second: Array = field(repr=False)
    couplings: Array = field(repr=False)
    offset: float
    vartype: Vartype
    sense: Sense
    labels: tuple[Hashable, ...] | None = field(repr=False)

    @classmethod
    def from_qubo(cls, Q: Any, *, offset: float = 0.0, sense: Sense = "min") -> Self:
        """The problem x'Qx + offset, in variables that are 0 or 1.

        Parameters
        ----------
        Q : A matrix, dense or sparse; a DataFrame, whose names are the labels; or a dict from pairs of labels. Every
            entry counts as given.
        offset, sense : As in `Problem`.

        Examples
        --------
        >>> cb.Problem.from_qubo([[-1, 2], [2, 0]]).value([1, 1])
        3.0
        """
        Q, labels = square(Q, 0)
        if _is_dict(Q):
            labels = ordered_labels(label for pair in _pairs(Q) for label in pair)
        size, rows, columns, values = _entries(Q, labels)
        return cls.from_terms(size, rows, columns, values, offset=offset, sense=sense, labels=labels)

    @classmethod
    def from_ising(cls, h: Any, J: Any, *, offset: float = 0.0, sense: Sense = "min") -> Self:
        """The problem h's + s'Js + offset, with each pair once, in variables that are -1 or +1.

        Parameters
        ----------
        h : The fields: a sequence, a dict, a Series or None.
        J : A matrix or a DataFrame, triangular or symmetric, which means the same either way. Or a dict from pairs of
            labels, where (u, v) and (v, u) add up, as in dimod.
        offset, sense : As in `Problem`.

        Examples
        --------
        >>> cb.Problem.from_ising([1, 0], [[0, 2], [2, 0]]).value([-1, 1])
        -3.0
        """
        J, labels = square(J, 0)
        if is_pandas(h, 1) and has_names(h.index):
            h = as_dict(h)
            if labels is None and not _is_dict(J) and not all(label in range(len(h)) for label in h):
                labels = tuple(h) if np.shape(J) == (len(h), len(h)) else None
        if _is_dict(J):
            h = h if isinstance(h, Mapping) else dict(enumerate(() if h is None else masked_as_nan(h)))
            labels = ordered_labels([*h, *(label for pair in _pairs(J) for label in pair)])
        size, rows, columns, values = _entries(J, labels)
        if not _is_dict(J):
            rows, columns, values = _one_triangle(size, rows, columns, values)
        if isinstance(h, Mapping):
            if labels is None and not all(label in range(size) for label in h):
                raise InputError(f"J is a matrix, so the keys of h must be numbers from 0 to {size - 1}.")
            if labels is not None:
                size = len(labels := tuple(dict.fromkeys([*labels, *h])))  # some may have a field and no coupling
            h = [h.get(label, 0) for label in labels or range(size)]
        return cls.from_terms(
            size, rows, columns, values, linear=h, offset=offset, vartype="spin", sense=sense, labels=labels
        )

    @classmethod
    def from_terms(
        cls,
        size: int,
        rows: Any,
        columns: Any,
        values: Any,
        *,
        linear: Any = None,
        offset: float = 0.0,
        vartype: Vartype = "binary",
        sense: Sense = "min",
        labels: Sequence[Hashable] | None = None,
    ) -> Self:
        """The sum of values[k] * x[rows[k]] * x[columns[k]], and of the linear terms. Repeated pairs add up.

        Parameters
        ----------
        size : The number of variables.
        rows, columns, values : The two variables of each term, numbered from 0, and its coefficient.
        linear, offset, vartype, sense, labels : As in `Problem`.

        Examples
        --------
        >>> cb.Problem.from_terms(3, [0, 1], [1, 2], [5, -2], linear=[1, 0, 0]).value([1, 1, 1])
        4.0
        """
        size = settings.whole("The number of variables", size, 0, MOST_VARIABLES)
        check_fits(100 * size, f"A problem of {size:,} variables")
        settings.choice("vartype", vartype, ("binary", "spin"))
        settings.choice("sense", sense, ("min", "max"))
        rows, columns, values = _indices(rows), _indices(columns), _coefficients(values)
        linear, offset = np.zeros(size) if linear is None else _coefficients(linear), float(_coefficients(offset))
        if linear.shape != (size,) or (labels is not None and not len(labels) == len(set(labels)) == size):
            raise InputError(
                f"There are {size:,} variables, so there must be as many linear terms and different labels."
            )
        if not rows.shape == columns.shape == values.shape == (values.size,):
            raise InputError("rows, columns and values must be vectors of one length.")
        first, second = np.minimum(rows, columns), np.maximum(rows, columns)
        if len(first) and (first.min() < 0 or second.max() >= size):
            raise InputError(f"The variables of a term must be numbered from 0 to {size - 1}.")
        if (diagonal := first == second).any():
            if vartype == "binary":
                linear = linear + np.bincount(first[diagonal], values[diagonal], size)
            else:
                offset += math.fsum(values[diagonal])
            first, second, values = first[~diagonal], second[~diagonal], values[~diagonal]
        keys = second * size + first
        if not (keys[1:] > keys[:-1]).all():
            keys, places = np.unique(keys, return_inverse=True)
            (second, first), values = np.divmod(keys, size), np.bincount(places, values)
        names = None if labels is None else tuple(labels)
        return cls(linear, first.astype(np.uint32), second.astype(np.uint32), values, offset, vartype, sense, names)

    @property
    def size(self) -> int:
        return len(self.linear)

    @property
    def off(self) -> int:
        """The value of a variable that is not 1."""
        return 0 if self.vartype == "binary" else -1

    def value(self, state: Any) -> float:
        """The objective at one state, summed without rounding until the end.

        Parameters
        ----------
        state : An array, or a dict from labels.

        Examples
        --------
        >>> cb.Problem.from_ising({}, {("a", "b"): 2}).value({"a": 1, "b": -1})
        -2.0
        """
        (x,) = self.as_states([state])
        terms = self.linear * x, self.couplings * (x[self.first] * x[self.second]), [self.offset]
        return math.fsum(np.concatenate(terms))

    def as_states(self, states: Any) -> Array:
        """States as checked rows of int8.

        Parameters
        ----------
        states : One or several, each an array or a dict from labels.

        Examples
        --------
        >>> cb.Problem.from_ising({}, {("a", "b"): 2}).as_states({"b": 1, "a": -1}).tolist()
        [[-1, 1]]
        """
        if self.labels and is_pandas(states, 2) and has_names(states.columns):
            states = states.to_dict("records")
        if isinstance(states, Mapping) or is_pandas(states, 1):
            states = [states]
        if self.labels and isinstance(states, list | tuple):
            states = [as_dict(each) if is_pandas(each, 1) and has_names(each.index) else each for each in states]
        if isinstance(states, list | tuple) and states and isinstance(states[0], Mapping):
            try:
                states = [[state[label] for label in self.labels or range(self.size)] for state in states]
            except KeyError as error:
                raise InputError(f"A state lacks the variable {error}.") from error
        with as_input_errors():
            rows = np.atleast_2d([*map(masked_as_nan, states)] if isinstance(states, list) else masked_as_nan(states))
        if rows.shape[1:] != (self.size,):
            raise InputError(
                f"A state has a value for each of the {self.size:,} variables, not the shape {rows.shape}."
            )
        if not ((rows == 1) | (rows == self.off)).all():
            raise InputError(f"The variables of this {self.vartype} problem are {self.off} or 1.")
        return np.array(rows, np.int8)

    def named(self, row: Array) -> State:
        """A state as a dict, if the variables have labels.

        Parameters
        ----------
        row : An array, in the order of `labels`.

        Examples
        --------
        >>> cb.Problem.from_ising({}, {("a", "b"): 2}).named(np.array([1, -1]))
        {'a': 1, 'b': -1}
        """
        return row if self.labels is None else dict(zip(self.labels, row.tolist(), strict=True))

    def position(self, label: Hashable) -> int:
        """A variable's column in rows of states.

        Parameters
        ----------
        label : Its name, or its number if the variables have no names.

        Examples
        --------
        >>> cb.Problem.from_ising({}, {("a", "b"): 2}).position("b")
        1
        """
        try:
            return range(self.size).index(label) if self.labels is None else self._positions[label]  # type: ignore[arg-type]
        except (KeyError, ValueError) as error:
            raise InputError(f"The problem has no variable {label!r}.") from error

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self.labels or ())}


def _is_dict(terms: Any) -> bool:
    return isinstance(terms, Mapping) and not hasattr(terms, "tocoo")  # SciPy's dok_array is both


def _indices(given: Any) -> Array:
    numbers = np.asarray(masked_as_nan(given))
    if numbers.dtype.kind not in "iu" and (numbers.dtype.kind != "f" or (numbers != np.rint(numbers)).any()):
        raise InputError("The variables of a term must be given as whole numbers.")
    return numbers.astype(np.int64, copy=False)


def _coefficients(values: Any) -> Array:
    given = np.asarray(masked_as_nan(values))
    try:
        numbers = given.astype(np.float64, casting="unsafe" if given.dtype == object else "same_kind")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The coefficients must be real numbers: {error}") from error
    peak = np.abs(numbers).max(initial=0)
    if not peak < LARGEST:
        place = int((~(np.abs(numbers) < LARGEST)).argmax())
        raise InputError(
            f"Coefficient {place + 1:,} is {numbers.flat[place]:g}. Each must be finite, below {LARGEST:g}."
        )
    if peak >= 2**53 and (numbers.astype(object) != np.array(values, object)).any():
        raise InputError("A whole coefficient is above 2**53 and would be rounded. Scale the problem down.")
    return numbers


def _pairs(terms: Mapping[Any, Any]) -> Mapping[tuple[Hashable, Hashable], Any]:
    for key in terms:
        if not isinstance(key, tuple) or len(key) != 2:
            raise InputError(f"Each key must be a pair of variables, such as ('a', 'b'), not {key!r}.")
    return terms


def _entries(matrix: Any, labels: Labels | None) -> tuple[int, Any, Any, Any]:
    """The size, and the rows, columns and values of the entries."""
    if _is_dict(matrix):
        place = {label: position for position, label in enumerate(labels or ())}
        return len(place), [place[u] for u, _ in matrix], [place[v] for _, v in matrix], list(matrix.values())
    sparse = hasattr(matrix, "tocoo")
    with as_input_errors():
        matrix = matrix.tocoo() if sparse else np.asarray(masked_as_nan(matrix))
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"The couplings must be a square matrix or a dict of pairs, not of the shape {matrix.shape}.")
    if sparse:
        return matrix.shape[0], matrix.row, matrix.col, matrix.data
    rows, columns = np.nonzero(matrix != 0)
    return len(matrix), rows, columns, matrix[rows, columns]


def _one_triangle(size: int, rows: Array, columns: Array, values: Array) -> tuple[Array, Array, Array]:
    upper, lower = (
        Problem.from_terms(size, rows[side], columns[side], values[side]) for side in (rows < columns, rows > columns)
    )
    above, below = ((half.second.astype(np.int64) * size + half.first)[half.couplings != 0] for half in (upper, lower))
    if not np.isin(above, below).any():
        return rows, columns, values
    same_pairs, mirror = np.array_equal(above, below), lower.couplings[lower.couplings != 0]
    if not same_pairs or not np.allclose(upper.couplings[upper.couplings != 0], mirror, rtol=1e-9, atol=0):
        raise InputError("J gives some pair in both triangles, yet is not symmetric. Give each pair's coupling once.")
    kept = rows <= columns
    return rows[kept], columns[kept], values[kept]
