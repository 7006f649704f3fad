"""Each named template against what SciPy or NumPy computes in another way."""

import numpy as np
import pytest
from cellular_nets import correlate, maze, slope
from scipy import ndimage
from sklearn.datasets import load_sample_image

from conbrio.cellular import TEMPLATES, run

SQUARE = np.ones((3, 3), bool)
LAPLACIAN = np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]])


def neighbours(P):
    return ndimage.correlate(P.astype(int), SQUARE.astype(int), mode="constant") - P


def dots(P):
    runs = (np.diff(P.astype(int), prepend=0) == 1).sum(1, keepdims=True)
    from_right = np.arange(P.shape[1])[::-1]
    return (from_right % 2 == 0) & (from_right < 2 * runs)


BINARY = {
    "edge": lambda P: P & ~ndimage.binary_erosion(P, SQUARE),
    "corner": lambda P: P & (neighbours(P) <= 3),
    "hole-filling": ndimage.binary_fill_holes,
    "connected-components": dots,
    "shadow": lambda P: np.logical_or.accumulate(P[:, ::-1], 1)[:, ::-1],
    "dilation": ndimage.binary_dilation,
    "erosion": ndimage.binary_erosion,
    "despeckle": lambda P: P & (neighbours(P) > 0),
    "not": np.logical_not,
}
PAIRED = {
    "and": np.logical_and,
    "or": np.logical_or,
    "reconstruction": lambda P, Q: ndimage.binary_propagation(Q, SQUARE, P),
}
SMALL = (1, 1), (1, 2), (2, 1), (1, 70), (70, 1), (2, 2), (3, 5), (20, 20), (65, 129), (131, 47)


@pytest.fixture(scope="module")
def photo():
    return 1 - load_sample_image("china.jpg") @ [0.299, 0.587, 0.114] / 127.5001


def binary_images(shapes):
    rng = np.random.default_rng(0)
    return [rng.random(shape) < share for shape in shapes for share in (0, 0.1, 0.45, 0.9, 1)]


def check(name, P, **options):
    if name in PAIRED:
        Q = np.random.default_rng(1).random(P.shape) < (0.002 if name == "reconstruction" and P.size > 999 else 0.3)
        result, expected = run(P, name, second=Q, **options), PAIRED[name](P, Q)
    else:
        result, expected = run(P, name, **options), BINARY[name](P)
    assert result.settled
    assert np.abs(result.output - np.where(expected, 1, -1)).max() <= (1e-4 if options else 0)


@pytest.mark.parametrize("name", BINARY | PAIRED)
def test_no_wrong_pixel(name, photo):
    for P in *binary_images(SMALL), photo > 0, np.random.default_rng(2).random((1000, 1500)) < 0.4, maze(41, 61):
        check(name, P)


@pytest.mark.parametrize("options", [{"dt": 0.1}, {"dt": 0.7}, {"method": "heun"}, {"method": "heun", "dt": 0.3}])
@pytest.mark.parametrize("name", BINARY | PAIRED)
def test_other_steps_give_the_same_pixels(name, options):
    for P in binary_images([(1, 9), (23, 40)]):
        check(name, P, **options)


def test_a_wave_gets_through_a_maze_however_long_the_path():
    walls = maze(1000, 1500)
    walls[501, 1:-1] = True  # which shuts some corridors off
    walls[501, 700:720] = False
    check("hole-filling", walls)
    walls = maze(201, 301)
    result = run(walls, "hole-filling")
    assert result.steps > 10 * sum(walls.shape)
    np.testing.assert_array_equal(result.black, walls)


def test_grey_edges(photo):
    rng = np.random.default_rng(0)
    for P in photo, *(rng.uniform(-1, 1, shape) for shape in (*SMALL, (1000, 1500))):
        expected = ndimage.correlate(P, LAPLACIAN, mode="nearest") > 0.5
        np.testing.assert_array_equal(run(P, "grey-edge").output, np.where(expected, 1, -1))


@pytest.mark.parametrize("level", [0, 0.3, -0.75])
def test_a_threshold_is_exact_at_the_level_and_next_to_it(level, photo):
    P, level = photo.astype(np.float32), np.float32(level)
    P[0, :3] = np.nextafter(level - 1e-12, -1), level, np.nextafter(level + 1e-12, 1)
    np.testing.assert_array_equal(run(P, "threshold", bias=-level).output, np.where(level < P, 1, -1))


def test_a_threshold_sees_the_faintest_grey():
    P = np.array([[1e-20, -1e-20, 1e-44, 0]], np.float32)
    np.testing.assert_array_equal(run(P, "threshold").black, P > 0)


def test_smoothing_ends_in_a_binary_fixed_point(photo):
    for P in photo > 0, *binary_images([(1, 1), (30, 40)]), np.indices((8, 8)).sum(0) % 2 == 0, np.zeros((5, 5)):
        result = run(P, "smoothing")
        assert result.settled
        assert (result.output * correlate(result.output, TEMPLATES["smoothing"].A, 0) >= 1).all()
        assert (np.abs(result.output) == 1).all()


def test_a_halftone_keeps_the_local_mean(photo):
    for P in photo, np.zeros((60, 60)), np.tile(np.linspace(-1, 1, 200), (60, 1)):
        result = run(P, "halftone")
        assert result.settled
        assert (np.abs(result.output[1:-1, 1:-1]) == 1).all()
        assert np.abs(ndimage.uniform_filter(result.output - P, 15)).mean() < 0.15
        assert np.abs(slope(TEMPLATES["halftone"], P)(result.state)).max() < 2e-5


def test_diffusion_is_the_matrix_exponential():
    from scipy.linalg import expm

    P, template = np.random.default_rng(0).uniform(-1, 1, (12, 15)), TEMPLATES["diffusion"]
    matrix = np.array([correlate(cell.reshape(P.shape), template.A, "zero-flux").ravel() for cell in np.eye(P.size)]).T
    result = run(P, "diffusion")
    assert (result.time, result.ended_by, result.settled) == (10, "time", False)
    np.testing.assert_allclose(result.output.ravel(), expm(10 * (matrix - np.eye(P.size))) @ P.ravel(), atol=3e-3)
