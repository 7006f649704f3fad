import logging
import os
import subprocess
import sys

import numpy as np
import pytest
from cellular_nets import maze, slope
from PIL import Image
from ranks import check_on
from scipy import ndimage
from scipy.integrate import solve_ivp

import conbrio as cb
from conbrio.cellular import TEMPLATES, Template, net, run, running

BOUNDARIES = 0.0, -0.6, "zero-flux", "periodic"
OSCILLATOR = Template([[0, 0, 0], [-2, 2, 2], [0, 0, 0]], start="image", boundary="periodic")


def random_case(rng, largest):
    """A template, an image, and the other arguments of a run."""
    shape = tuple(np.exp(rng.uniform(0, np.log(largest), 2)).astype(int))
    A, B = (rng.normal(size=(side, side)) / side for side in rng.choice([1, 3, 3, 3, 5, 7], 2))
    template = Template(A, B, rng.normal() / 4, boundary=BOUNDARIES[rng.integers(4)])
    options = {"start": rng.normal(size=shape), "bias": rng.normal(size=shape) / 4, "steps": int(rng.integers(45))}
    return template, rng.uniform(-1, 1, shape), options | {"method": ("euler", "heun")[rng.integers(2)]}


def fronts():
    """Runs in which most cells are at rest, with waves that cross tiles, strips and periodic edges."""
    seed = np.zeros((150, 300), bool)
    seed[3, 290] = True
    yield maze(41, 301), "hole-filling", {}
    yield maze(15, 21), "hole-filling", {"dt": 0.5, "method": "heun"}
    yield seed[:6, 285:], OSCILLATOR.replace(dt=0.5), {}
    for boundary in "periodic", "zero-flux":
        for A in np.ones((3, 3)), np.ones((5, 5)), np.eye(3), np.eye(3)[::-1]:
            A = A + np.pad([[4]], len(A) // 2)  # a cell holds its colour until one neighbour is black
            spreading = Template(A, 0, A.sum() - 1.5, start="image", boundary=boundary, dt=0.5)
            yield seed, spreading, {"steps": 90}
    yield np.zeros((70, 50)), "halftone", {}
    yield seed, ["dilation", "shadow", "edge"], {"frames": 6}


def check_against_float64(cases):
    rng = np.random.default_rng(0)
    for _ in range(cases):
        template, u, options = random_case(rng, 600)
        f, x, dt = slope(template, u, options["bias"]), options["start"], template.dt
        for _ in range(options["steps"]):
            first = f(x)
            x = x + dt * (first if options["method"] == "euler" else (first + f(x + dt * first)) / 2)
        result = run(u, template, **options)
        np.testing.assert_allclose(result.state, x, atol=2e-4)
        np.testing.assert_array_equal(result.output, result.state.clip(-1, 1), strict=True)


def test_any_size_boundary_and_method_against_float64():
    check_against_float64(120)


@pytest.mark.heavy
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names an x86 CPU")
def test_narrow_vectors():
    older = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse2", "PYTHONPATH": os.pathsep.join(sys.path)}
    program = f"import runpy; runpy.run_path({__file__!r})['check_against_float64'](25)"
    subprocess.run([sys.executable, "-c", program], env=os.environ | older, check=True)


@pytest.mark.parametrize("boundary", BOUNDARIES[1:])
@pytest.mark.parametrize(("method", "order"), [("euler", 1), ("heun", 2)])
def test_a_transient_converges_at_the_order_of_its_method(method, order, boundary):
    rng = np.random.default_rng(1)
    template = Template(rng.normal(size=(3, 3)) / 2, rng.normal(size=(3, 3)) / 2, 0.1, boundary=boundary)
    u, start = rng.uniform(-1, 1, (2, 14, 17))
    f = slope(template, u)
    exact = solve_ivp(lambda _, x: f(x.reshape(u.shape)).ravel(), (0, 2), start.ravel(), rtol=1e-9, atol=1e-9).y[:, -1]
    assert (np.abs(exact) > 1).sum() > 10
    states = [run(u, template, start=start, time=2, dt=dt, method=method).state for dt in (0.1, 0.05, 0.025, 0.0125)]
    errors = np.abs(np.reshape(states, (4, -1)) - exact).mean(1)
    np.testing.assert_allclose(np.log2(errors[:-1] / errors[1:]), order, atol=0.15)


def test_skipping_tiles_and_threads_change_no_bit(monkeypatch):
    rng = np.random.default_rng(2)
    cases = [
        *fronts(),
        *((u, template, options) for template, u, options in (random_case(rng, 300) for _ in range(30))),
    ]
    usual = [run(image, template, threads=1, **options) for image, template, options in cases]
    monkeypatch.setattr(net, "WORTH_SHARING", 0)
    monkeypatch.setattr(net, "WORK_PER_CALL", 10**6)
    monkeypatch.setattr(running, "FOR_TRANSIENTS", net.TileSize(7, 5, 32))
    monkeypatch.setattr(running, "FOR_FRONTS", running.FOR_FRONTS._replace(tile_height=9, tile_width=32))
    shared = [run(image, template, threads=3, **options) for image, template, options in cases]
    advance = net.Net.advance
    monkeypatch.setattr(net.Net, "advance", lambda self, steps: (self._wake_all(), advance(self, steps)))
    dense = [run(image, template, threads=1, **options) for image, template, options in cases]
    for results in zip(usual, shared, dense, strict=True):
        assert len({(result.steps, result.settled, result.state.tobytes()) for result in results}) == 1


def same_bits_as_alone(team):
    rng = np.random.default_rng(3)
    for image, template, options in *fronts(), *((u, t, o) for t, u, o in (random_case(rng, 400) for _ in range(15))):
        alone, shared = (run(image, template, team=each, **options) for each in (None, team))
        assert (alone.steps, alone.settled) == (shared.steps, shared.settled)
        assert alone.state.tobytes() == shared.state.tobytes()
        np.testing.assert_equal(alone.frames, shared.frames)
    image, sent = rng.uniform(-1, 1, (900, 200)), []
    for steps in 20, 40:
        before = team.bytes_sent
        run(image, OSCILLATOR, steps=steps, team=team)
        sent.append(team.bytes_sent - before)
    assert 0 <= sent[1] - sent[0] - 2 * 20 * 200 * 4 < 1000  # two rims of 20 rows, and which tiles moved
    whole, strip = (run(image, ["diffusion", "threshold"], team=team, gather=gather) for gather in (True, False))
    np.testing.assert_array_equal(strip.output, whole.output[team.share(900)])
    with pytest.raises(cb.InputError, match="disagree on the image"):
        run(image * (team.rank > 0), "threshold", team=team)


def test_ranks_change_no_bit_and_exchange_only_rims():
    check_on((2, 3), same_bits_as_alone)


def test_a_net_that_oscillates_says_so(caplog):
    image = np.random.default_rng(0).uniform(-1, 1, (5, 8))
    for options in {}, {"max_steps": 50}:
        caplog.clear()
        with caplog.at_level(logging.WARNING, "conbrio"):
            result = run(image, [OSCILLATOR, "threshold"], **options)
        assert (result.settled, result.ended_by, result.template) == (False, "limit", "the template")
        assert "has not settled" in caplog.text
    assert result.steps == 50


def test_a_net_that_oscillates_all_over_is_given_up_early():
    result = run(np.random.default_rng(0).uniform(-1, 1, (128, 128)), OSCILLATOR)
    assert (result.ended_by, result.time < 2000) == ("limit", True)


def test_a_net_that_gets_on_is_not_given_up_while_its_black_cells_stay_as_many():
    ramp = np.tile(np.linspace(0.1, 1, 150), (8, 1))
    result = run(ramp, TEMPLATES["diffusion"].replace(time=None, dt=1))
    assert result.settled
    np.testing.assert_allclose(result.output, 0.55, atol=0.07)
    for dots in 1, 300:
        row = np.zeros((1, 4000), bool)
        row[0, : 2 * dots : 2] = True
        np.testing.assert_array_equal(run(row, "connected-components").black, row[:, ::-1])


def test_a_chain_has_not_settled_if_a_template_in_it_was_cut_short():
    assert not run(maze(21, 31), ["hole-filling", "not"], steps=5).settled
    assert run(maze(21, 31), ["hole-filling", "not"], steps=999).settled
    assert run(maze(21, 31), ["diffusion", "threshold"]).settled


def test_a_mask_of_whole_numbers_is_one_for_grey_templates_too():
    P = np.random.default_rng(0).random((20, 30)) < 0.5
    for dtype in np.uint8, int:
        np.testing.assert_array_equal(run(P.astype(dtype), "smoothing").state, run(P, "smoothing").state)


def test_an_output_that_stands_still_is_not_yet_settled():
    fading = Template(0, 0, -2, start=1000)
    assert not run([[0]], fading, steps=30).settled
    assert run([[0]], fading).state[0, 0] == pytest.approx(-2, abs=2e-5)


def test_time_is_met_exactly_and_a_net_at_rest_takes_none():
    result = run([[1.0]], Template(0, 1), time=0.25, method="heun")
    assert (result.steps, result.time) == (3, pytest.approx(0.25))
    assert result.state[0, 0] == pytest.approx(1 - np.exp(-0.25), abs=5e-4)
    assert run(np.eye(50) > 0, "edge", steps=10**12).settled


def test_a_chain_passes_the_output_on():
    P, Q = np.random.default_rng(0).random((2, 30, 40)) < 0.7
    result = run(P, ["erosion", "dilation", "and"], second=Q)
    np.testing.assert_array_equal(result.black, ndimage.binary_opening(P) & Q)


def test_every_way_to_give_an_image():
    P = np.random.default_rng(0).random((30, 40)) < 0.6
    frozen = np.where(P, 1, -1).astype(np.float32)
    frozen.flags.writeable = False
    kinds = P.tolist(), P.astype(np.uint8), P * 1.0, frozen, np.asfortranarray(frozen), frozen.astype(">f8"), frozen / 3
    for image in kinds:
        result = run(image, "Hole_Filling")
        np.testing.assert_array_equal(result.black, ndimage.binary_fill_holes(P))
        assert result.thresholded == (image is kinds[-1])


def test_frames_are_moments_of_the_transient():
    image = maze(21, 31)
    plain, recorded = run(image, "hole-filling"), run(image, "hole-filling", frames=10)
    steps = [frame.step for frame in recorded.frames]
    assert (steps[0], steps[-1], len(set(np.diff(steps[:-1])))) == (0, plain.steps, 1)
    assert 5 <= len(steps) <= 10
    for step, output in recorded.frames:
        np.testing.assert_array_equal(output, run(image, "hole-filling", steps=step).output)
    assert run(np.ones((4, 3000)), "not", frames=2).frames[-1].output.shape == (2, 1000)


def test_the_longest_step_allowed_is_the_longest_stable_one():
    laplacian, ripple = [[0, 1, 0], [1, -3, 1], [0, 1, 0]], np.indices((8, 8)).sum(0) % 2 - 0.5
    assert (
        np.abs(run(ripple, Template(laplacian, start="image", boundary="periodic", dt=0.25), steps=99).state).max()
        == 0.5
    )
    with pytest.raises(cb.InputError, match=r"too large to be stable.* at most 0\.25\."):
        Template(laplacian, dt=0.26)
    assert run(ripple, Template(10 * np.array(laplacian), start="image")).settled


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"A": np.ones((2, 2))}, "A is 2 x 2, so it has no centre"),
        ({"B": np.ones((3, 3, 3))}, "B is 3 x 3 x 3"),
        ({"A": []}, "no centre"),
        ({"A": [[1, 2, 3], [1]]}, "differ in length"),
        ({"A": [0] * 9}, "one row or a square"),
        ({"A": np.zeros((103, 103))}, "largest template is 101 x 101"),
        ({"A": np.nan}, "must be numbers"),
        ({"A": "one"}, "must be numbers"),
        ({"A": -1e6}, "so stiff"),
        ({"start": 10**400}, "start must be"),
        ({"z": np.inf}, "z must be"),
        ({"dt": 1.5}, "at most 1"),
        ({"dt": 0}, "lost in rounding"),
        ({"boundary": "mirror"}, "zero-flux or periodic"),
        ({"boundary": 2}, "from -1 to 1"),
    ],
)
def test_bad_templates(settings, message):
    with pytest.raises(cb.InputError, match=message):
        Template(**settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": [[0, 255]]}, r"from 0 to 255.*127\.5"),
        ({"image": [[0, np.nan]]}, "NaN in row 1, column 2"),
        ({"image": np.zeros((2, 2, 3))}, "colour"),
        ({"image": np.zeros((0, 2))}, "0 x 2"),
        ({"image": "a.png"}, "read_cells"),
        ({"image": Image.new("1", (2, 2))}, "read_cells"),
        ({"time": 1e-5}, "A time of 1e-05"),
        ({"image": np.broadcast_to(True, (50_000, 50_000))}, "over 2,147,483,647 pixels"),
        ({"template": "hole-fill"}, "Did you mean hole-filling"),
        ({"template": np.eye(3)}, "must be a name"),
        ({"template": "and"}, "two images. Give the other one as second.$"),
        ({"second": [[1, 1]]}, "No template here uses"),
        ({"bias": [[1], [1]]}, "bias is 2 x 1, but the image is 1 x 2"),
        ({"start": [[np.inf, 0]]}, "start has infinity"),
        ({"steps": 3, "time": 1}, "only one of"),
        ({"max_iter": 3}, "Use max_steps"),
        ({"frames": 1}, "frames at least 2"),
        ({"method": "rk4"}, "euler, heun"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(cb.InputError, match=message):
        run(**{"image": [[1, -1]], "template": "edge"} | arguments)


def test_brightness_from_0_to_1_is_not_taken_for_black(caplog):
    grey = np.arange(256).reshape(16, 16)
    for template in "threshold", "halftone", "edge":
        with pytest.raises(cb.InputError, match=r"divided by 255.*1 - 2 \* image"):
            run(grey / 255, template)
    np.testing.assert_array_equal(run(grey / 255, "threshold", bias=-0.5).black, grey > 127)
    assert run(grey / 255, "diffusion").output.mean() == pytest.approx(0.5, abs=1e-4)
    assert run(1 - grey[:8] / 127.5, "threshold").black.all()  # rightly scaled, and dark
    assert "no pixel below 0" in caplog.text
