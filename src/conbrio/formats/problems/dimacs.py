"""DIMACS graphs: `p edge n m`, then `e u v` for an edge and perhaps `n v w` for a vertex's weight."""

import re
from dataclasses import replace

import numpy as np

from conbrio.core.phrases import counted
from conbrio.formats.problems.contents import Contents, Edges
from conbrio.formats.problems.lines import Lines
from conbrio.formats.problems.triples import pair_keys

GEOMETRY = re.compile(r"[dv]\s|x\s+[A-Za-z]")  # the dimension and metric, a vertex's coordinates, and a parameter


def read_dimacs(lines: Lines) -> Contents:
    size, promised = lines.header("p (?:edges?|col|clq) {} {}", "p edge vertices edges")
    lines.check_size(size)
    body = replace(lines, texts=list(map(str.lstrip, lines.texts)))[1:]
    letters = np.array(body.texts, "U1")
    geometry = body[~np.isin(letters, ["e", "n"])]
    is_geometry = np.array([bool(GEOMETRY.match(text)) for text in geometry.texts], bool)
    geometry.require(is_geometry, "expected 'e i j', 'n v weight' or 'c comment'. Correct the line.")
    edges, vertices = (_without(letter, body[letters == letter]) for letter in "en")
    if geometry and not edges:
        geometry.refuse(0, "the graph is given by its geometry alone. List its edges, as lines 'e i j'.")
    vertices.indices(vertices.table("v weight")[:, :1], 1, size)
    weighted = bool(edges) and len(edges.words(len(edges) // 2)) == 3
    pairs, weights = edges.entries(1, size, weighted)
    _, kept, places = np.unique(pair_keys(size, pairs), return_index=True, return_inverse=True)
    edges.require(weights == weights[kept][places], "an earlier line gives this edge another weight. Keep one.")
    notes = []
    if promised not in (len(pairs), len(kept), 2 * len(kept)):  # all three ways of counting are in use
        notes.append(f"Line {lines.numbers[0]} promises {promised:,} edges, but there are {len(kept):,}. Is it whole?")
    if vertices:
        notes.append(f"Left out {counted(len(vertices), 'vertex weight')}: every vertex counts as 1.")
    if geometry:
        notes.append(f"Left out {counted(len(geometry), 'line')} of geometry (d, v and x): the edges are those listed.")
    return Contents(Edges(size, pairs[kept], weights[kept]), tuple(notes))


def _without(letter: str, lines: Lines) -> Lines:
    return replace(lines, texts=[text[1:] for text in lines.texts], tag=f"{letter} ")
