import itertools
import re
from compression import gzip, lzma, zstd

import dimod
import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from dimod.serialization import coo

from conbrio import InputError
from conbrio.formats.problems.reading import read_problem

BITS = np.array(list(itertools.product([0, 1], repeat=4)))
BANNER = "%%MatrixMarket matrix coordinate real general\n"
TSP = "TYPE : TSP\nDIMENSION : 3\nEDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 1.5 2\n3 0 10\nEOF\n"


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def values(problem, states):
    return [problem.value(state) for state in states]


def test_four_formats_agree_on_a_published_optimum(public_data):
    folder = public_data / "problems"
    sides = np.loadtxt(folder / "solutions/bqp250-1.sparse.mc.cut", delimiter=",")
    x = (sides[1:] != sides[0]).astype(int)
    cut, orlib = read_problem(folder / "biqmac/bqp250-1.sparse.mc"), read_problem(folder / "orlib/bqp250.txt", index=1)
    qubo, sparse = read_problem(folder / "qbsolv/bqp250_1.qubo"), read_problem(folder / "biqmac/bqp250-1.sparse")
    assert [cut.value(sides), orlib.value(x), qubo.value(x), sparse.value(x)] == [45607, 45607, 45607, -45607]
    assert [problem.sense for problem in (cut, orlib, qubo, sparse)] == ["max", "max", "min", "min"]


@pytest.mark.parametrize(
    ("name", "tour", "length"),
    [
        ("burma14", [1, 2, 14, 3, 4, 5, 6, 12, 7, 13, 8, 11, 9, 10], 3323),
        ("gr17", [1, 4, 13, 7, 8, 6, 17, 14, 15, 3, 11, 10, 2, 5, 9, 12, 16], 2085),
    ],
)
def test_published_tours(public_data, name, tour, length):
    assert read_problem(public_data / f"problems/tsplib/{name}.tsp").length(np.array(tour) - 1) == length


@pytest.mark.parametrize(
    ("metric", "distances"), [("EUC_2D", [3, 10]), ("CEIL_2D", [3, 10]), ("MAN_2D", [4, 10]), ("ATT", [1, 4])]
)
def test_distances_are_rounded_as_tsplib_says(saved, metric, distances):
    assert read_problem(saved("t", TSP.replace("EUC_2D", metric))).distances[0, 1:].tolist() == distances


@pytest.mark.parametrize(
    ("layout", "weights"),
    [
        ("UPPER_ROW", "1 2 3 4\n5 6"),
        ("LOWER_ROW", "1 2 4\n3 5 6"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("FULL_MATRIX", "9999 1 2 3 1 9999 4 5 2 4 9999 6 3 5 6 9999"),
    ],
)
def test_explicit_distances(saved, layout, weights):
    text = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{weights}"
    assert read_problem(saved("t", text)).distances.tolist() == [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_coo_as_dimod_writes_it(saved, vartype):
    model = dimod.BQM({3: 1.5, 40: -2}, {(3, 7): 0.25, (40, 7): -1, (2000, 3): 4}, 0, vartype)
    problem = read_problem(saved("model.txt", coo.dumps(model, vartype_header=True)))
    everything = dimod.ExactSolver().sample(model)
    for sample, energy in everything.data(["sample", "energy"]):
        assert problem.value(dict(sample)) == energy


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
def test_matrix_market_as_scipy_writes_it(tmp_path, form, symmetry):
    M, path = np.array([[1, 2, 0, -3], [2, 0, 5, 0], [0, 5, -4, 0.5], [-3, 0, 0.5, 0]]), tmp_path / "m.mtx"
    scipy.io.mmwrite(path, form(M), symmetry=symmetry)
    graph, spins = nx.from_numpy_array(M), 2 * BITS - 1
    assert values(read_problem(path, task="qubo"), BITS) == [x @ M @ x for x in BITS]
    assert values(read_problem(path, task="ising"), spins) == [s @ np.triu(M, 1) @ s + np.diag(M) @ s for s in spins]
    cuts = [nx.cut_size(graph, np.flatnonzero(x).tolist(), weight="weight") for x in BITS]
    assert values(read_problem(path, task="maxcut"), spins) == cuts
    assert read_problem(path, task="clique").graph.pairs().tolist() == [[0, 1], [1, 2], [0, 3], [2, 3]]


def test_a_dimacs_edge_given_twice_is_cut_once(saved):
    path = saved("g.col", "c both ways\np edge 3 4\ne 1 2\ne 2 1\ne 2 3\ne 3 2\n")
    assert read_problem(path, task="maxcut").value([1, -1, 1]) == 2


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16"),
        lambda text: ("# Größe\n" + text.replace(" ", "\t") + "\n \n").encode("cp1252"),
        lambda text: gzip.compress(text.rstrip().encode()),
        lambda text: lzma.compress(text.encode()),
        lambda text: zstd.compress(text.encode()),
    ],
)
def test_repeats_and_isolated_vertices_however_saved(saved, resave):
    problem = read_problem(saved("G7.txt.gz", resave("4 3\n1 2 2.\n2 1 1e-1\n2 3 -4\n")))
    assert values(problem, [[1, -1, -1, 1], [1, 1, -1, 1]]) == pytest.approx([2.1, -4])


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.mc", "0 0"), ("a", "1\n0 0"), ("a", "p qubo unconstrained 0 0 0"), ("a", "# vartype=SPIN\n")],
)
def test_empty_problems(saved, name, text):
    assert read_problem(saved(name, text)).size == 0


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("a.mc", "3 3\n\n1 2 1\n# note\n2 3\n1 3 1\n", "line 5 ('2 3'): expected 'i j value'"),
        ("a.mc", "3 2\n1 2 1\n2 3 1,5\n", "line 3 ('2 3 1,5')"),
        ("a.mc", "3 2\n1 2 1\n2 3 nan\n", "line 3 ('2 3 nan'): give finite"),
        ("a.mc", "3 2\n0 2 1\n2 3 1\n", "line 2 ('0 2 1'): an index must be a whole number from 1 to 3"),
        ("a.mc", "3 1\n1.5 2 1\n", "line 2 ('1.5 2 1'): an index"),
        ("a.mc", "3 1\n1 2 9007199254740993\n", "would be rounded"),
        ("a.mc", "3 99999999999\n1 2 1\n", "line 1 ('3 99999999999'): this promises"),
        ("a.mc", "3 1\n1 2 1\n2 3 1\n", "line 3 ('2 3 1'): this is past the 1 entry"),
        ("a.mc", "99999999999 0\n", "line 1 ('99999999999 0'): a problem has at most"),
        ("a.txt", "3 1\n1 2 1\n", 'format="maxcut" or format="biqmac"'),
        ("bqp50-1.txt", "3 1\n1 2 1\n", 'format="maxcut" or format="biqmac"'),
        ("a.txt", "2\n2 1\n1 2 1\n2 1\n1 1 1\n", "holds 2 problems. Choose one with index"),
        ("a.txt", "3\n2 1\n1 2 1\n", "line 1 ('3'): this promises 3 problems"),
        ("a.txt", "1\n2 2\n1 2\n1 1 1\n", "line 3 ('1 2'): expected 'i j value'"),
        ("a.txt", "p qubo 0 2 1 1\n0 0 1\n0 2 1\n", "line 3 ('0 2 1'): an index must be a whole number from 0 to 1"),
        ("a.txt", "p qubo 0 2 2 0\n0 0 1\n0 1 1\n", "promises 2 diagonal entries, but there are 1"),
        ("a.txt", "p edge 2 1\ne 1 2\n", 'Give task="maxcut" or task="clique"'),
        ("a.clq", "p edge 2 1\nx 1 2\n", "line 2 ('x 1 2')"),
        ("a.clq", "p edge 2 1\ne 1 3\n", "line 2 ('e 1 3')"),
        ("a.clq", "p edge 2 2\ne\ne 1 2\n", "line 2 ('e '): expected 'e i j'"),
        ("a.mtx", BANNER + "2 2 1\n1 2 1\n", "Give task="),
        ("a.tsp", TSP.replace("3 0 10\n", ""), "calls for 3 cities, but there are 2 up to line 6"),
        ("a.tsp", TSP.replace("3 0 10", "2 0 10"), "line 7 ('2 0 10'): an earlier line"),
        ("a.tsp", TSP.replace(": 3", ": 90000"), "line 2 ('DIMENSION : 90000')"),
        ("a.tsp", TSP.replace("EOF", "FIXED_EDGES_SECTION\n1 2"), "line 8"),
        ("a.tsp", TSP.replace(": TSP", ": CVRP"), "line 1"),
        ("a.mc", "<!DOCTYPE html>", "a web page"),
        ("a.mc.gz", gzip.compress(b"3 1\n1 2 1\n")[:-6], "cut off"),
    ],
)
def test_faults_are_named(saved, name, text, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)):
        read_problem(saved(name, text))


def test_a_decimal_comma_in_a_matrix_is_not_cut_short(saved):
    with pytest.raises(InputError, match="line 3"):
        read_problem(saved("a.mtx", BANNER + "2 2 1\n1 2 2,5\n"), task="qubo")


@pytest.mark.parametrize("name", ["edges.txt", "edges.mc"])
@pytest.mark.parametrize("edges", ["1 2 1\n2 3 1\n1 3 5\n", "0 1\n1 2\n0 2\n"])
def test_a_bare_list_of_edges_is_told_what_it_lacks(saved, name, edges):
    with pytest.raises(InputError, match=r"line 1 .* list of edges with no header.* m = 3,"):
        read_problem(saved(name, edges), task="maxcut")


def test_spaces_copied_from_a_web_page_are_spaces(saved):
    text = (BANNER + "2 2 1\n1 2 3\n").replace(" ", "\N{NO-BREAK SPACE}")
    assert read_problem(saved("a.mtx", text), task="qubo").value([1, 1]) == 3


def test_the_scale_and_offset_of_a_qubo_file(saved):
    problem = read_problem(saved("a.qubo", "c scale : 2\nc offset : 10\np qubo 0 2 1 1\n0 0 -1\n0 1 3\n"))
    assert values(problem, [[0, 0], [1, 0], [1, 1]]) == [20, 18, 24]


def test_a_qubist_hamiltonian_has_fields_and_spins(saved):
    problem = read_problem(saved("a.qh", "2048 3\n0 0 1\n7 7 1\n0 7 -2\n"))
    assert values(problem, [{0: -1, 7: -1}, {0: 1, 7: 1}, {0: 1, 7: -1}]) == [-4, 0, 2]


@pytest.mark.parametrize("banner", ["%%MatrixMarket\n", "%MatrixMarket matrix coordinate pattern symmetric\n", ""])
def test_a_graph_needs_no_whole_banner(saved, banner):
    path = saved("a.mtx", banner + "3 3 2\n1 2\n2 3\n")
    assert read_problem(path, task="clique").graph.pairs().tolist() == [[0, 1], [1, 2]]
    assert read_problem(path, task="maxcut").value([1, -1, 1]) == 2


def test_a_qubo_needs_its_symmetry(saved):
    with pytest.raises(InputError, match="once or twice"):
        read_problem(saved("a.mtx", "%%MatrixMarket\n2 2 1\n2 1 5\n"), task="qubo")


def test_the_geometry_of_a_dimacs_graph_is_left_out(saved):
    text = "p edge 3 2\nd 2 L2\nx MAXLENGTH 1.5\nv 0 0\nv 1 0\nv 2 0.5\n"
    assert read_problem(saved("a.col", text + "e 1 2\ne 2 3\n")).graph.pairs().tolist() == [[0, 1], [1, 2]]
    with pytest.raises(InputError, match="geometry alone"):
        read_problem(saved("a.col", text))


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.txt", "c x\np cnf 2 1\n1 -2 0\n", "SAT problem"),
        ("a.wcnf", "h 1 -2 0\n3 1 0\n", "MaxSAT"),
        ("a.gr", "p sp 2 1\na 1 2 5\n", "shortest-path"),
        ("a.lp", "Minimize\n obj: x\nEnd\n", "LP format"),
    ],
)
def test_other_problems_are_named(saved, name, text, kind):
    with pytest.raises(InputError, match=f"holds .*{kind}"):
        read_problem(saved(name, text), task="maxcut")
