import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import PROCESS, conbrio, result
from PIL import Image
from ranks import run
from scipy import ndimage

from conbrio.cellular import TEMPLATES
from conbrio.formats.cells import read_cells, write_cells

DRAWING = np.random.default_rng(0).random((40, 50)) < 0.55
GREY = np.random.default_rng(0).uniform(-1, 1, (40, 50))
FILL = "-t", "hole-filling"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cells("drawing.png", DRAWING)
    write_cells("grey.png", GREY, 16)
    Path("swing.toml").write_text('A = [-2, 2, 2]\nstart = "image"\nboundary = "periodic"\n')


def test_the_name_is_all_that_a_template_needs():
    facts = result("cellular", "drawing.png", *FILL, "-o", "out.png", "--gif", "out.gif")
    assert (facts["settled"], facts["thresholded"], facts["height"], facts["output"]) == (True, False, 40, "out.png")
    np.testing.assert_array_equal(read_cells("out.png"), ndimage.binary_fill_holes(DRAWING))
    with Image.open("out.gif") as gif:
        assert gif.n_frames > 5


def test_grey_is_thresholded_aloud_and_keeps_its_depth_otherwise():
    assert conbrio("cellular", "grey.png", "-t", "not", "-o", "out.png").err.count("thresholded") == 1
    np.testing.assert_array_equal(read_cells("out.png"), GREY <= 0)
    assert "Still moving" in conbrio("cellular", "grey.png", "-t", "diffusion", "--steps", 0, "-o", "out.tif").out
    np.testing.assert_array_equal(read_cells("out.tif"), read_cells("grey.png"))


def test_a_second_image_a_start_and_a_bias():
    for options, expected in [
        (["drawing.png", "-t", "or", "--second", "grey.png"], DRAWING | (GREY > 0)),
        (["grey.png", "-t", "threshold", "--bias", "-0.5"], GREY > 0.5),
        (["grey.png", "-t", "threshold", "--start", "0", "--bias", "drawing.png"], DRAWING),
        (["grey.png", "-t", "threshold", "--start", "drawing.png"], DRAWING),
        (["drawing.png", "-t", "erosion", "--boundary", "1"], ndimage.binary_erosion(DRAWING, border_value=1)),
    ]:
        result("cellular", *options, "-o", "out.png")
        np.testing.assert_array_equal(read_cells("out.png"), expected)


def test_what_list_prints_is_a_template_file():
    assert all(name in conbrio("cellular", "--list").out for name in TEMPLATES)
    assert [each["name"] for each in result("cellular", "--list")["templates"]] == list(TEMPLATES)
    Path("open.toml").write_text(conbrio("cellular", "--list", "-t", "erosion, dilation").out)
    result("cellular", "drawing.png", "-t", "open.toml", "-t", "not", "-o", "out.png")
    np.testing.assert_array_equal(read_cells("out.png"), ~ndimage.binary_opening(DRAWING))


def test_an_unsettled_output_is_not_written():
    outcome = conbrio("cellular", "grey.png", "-t", "swing.toml", "-o", "out.png", "--json")
    assert (outcome.status, json.loads(outcome.out)["settled"], Path("out.png").exists()) == (1, False, False)
    assert outcome.err.count("swing has not settled") == 1


def make_folder():
    Path("in/deeper").mkdir(parents=True)
    for name in "a.png", "a.tif", "deeper/b.pgm":
        write_cells(f"in/{name}", DRAWING)
    write_cells("in/c.png", GREY[:9], 16)


def test_a_folder_goes_on_past_a_bad_image():
    make_folder()
    for name in "bad.png", "notes.txt", "._a.png":
        Path("in", name).write_text("no image")
    Path("in/loop").symlink_to("loop")
    for _ in range(2):  # the second time, the outputs lie among the inputs
        outcome = conbrio("cellular", "in", *FILL, "-o", "in/out")
        assert (outcome.status, outcome.out) == (2, "Wrote 4 images.\n")
    assert all(part in outcome.err for part in ("bad.png", "notes.txt", "grey in 1 image was thresholded", "1 of 5"))
    for name in "a.png.png", "a.tif.png", "deeper/b.png":
        np.testing.assert_array_equal(read_cells(f"in/out/{name}"), ndimage.binary_fill_holes(DRAWING))


@pytest.mark.parametrize(
    ("image", "output", "written"), [("drawing.png", "o.png", "o.png"), ("in", "o", "o/deeper/b.png")]
)
def test_ranks(image, output, written):
    make_folder()
    outcome = run([*PROCESS, "cellular", image, *FILL, "-o", output, "--ranks", "2", "--json"])
    assert (outcome.returncode, json.loads(outcome.stdout)["ranks"]) == (0, 2)
    np.testing.assert_array_equal(read_cells(written), ndimage.binary_fill_holes(DRAWING))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("drawing.png -o out.png", "--list describes"),
        ("drawing.png -t edge -o drawing.png", "one of the inputs"),
        ("drawing.png -t and --second grey.png -o grey.png", "one of the inputs"),
        ("drawing.png -t edge -o out.doc", "End it in one of"),
        ("drawing.png -t edge -o absent/out.png", "Cannot write"),
        ("drawing.png -t edge -o out.png --gif out.png", "End the name"),
        ("drawing.png -t edges -o out.png", "Did you mean edge?"),
        ("drawing.png -t mine.toml -o out.png", "no file mine.toml"),
        ("drawing.png -t smoothing --dt 0.9 -o out.png", "--dt at most 0.66"),
        ("drawing.png -t edge --bias 0,5 -o out.png", "--bias takes a number"),
        ("drawing.png -t edge --boundary mirror -o out.png", "--boundary must be a finite number or zero-flux"),
        ("drawing.png -t edge --max-steps 0 -o out.png", "--max-steps must be"),
        ("drawing.png -t and -o out.png", "the other one as --second"),
        ("drawing.png -t bad.toml -o out.png", "bad.toml: boundary must be"),
        ("absent -t edge -o out", "no file or folder absent"),
        (". -t edge -o .", "could be overwritten"),
        (". -t edge -o out.png", "must be one too"),
        (". -t edge --dt 2 -o out", "too large to be stable"),
    ],
)
def test_bad_usage(arguments, message):
    Path("bad.toml").write_text("A = 1\nboundary = 2\n")
    outcome = conbrio("cellular", *arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("Error"), Path("out.png").exists()) == (2, "", 1, False)
    assert message in outcome.err


def test_it_starts_light_and_stops_at_ctrl_c():
    command = "cellular", "grey.png", "-t", "swing.toml", "--steps", str(10**11), "-o", "out.png"
    imports = []
    with subprocess.Popen(
        [sys.executable, "-X", "importtime", *PROCESS[1:], *command], stderr=subprocess.PIPE, text=True
    ) as process:
        while (line := process.stderr.readline()) and " left" not in line:
            imports.append(line.split("|")[-1].strip())
        process.send_signal(signal.SIGINT)
        _, err = process.communicate()
    assert (process.returncode, "Traceback" in err, Path("out.png").exists()) == (130, False, False)
    assert {"numba", "torch", "sklearn"} & set(imports) == {"numba"}


def test_colour_is_said_to_turn_grey_and_images_need_no_ending(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pots").mkdir()
    Image.new("RGB", (4, 4), "navy").save("pots/pot.front", "GIF")
    Image.new("RGB", (4, 4), "white").save("pots/pot.side", "GIF")
    assert "is in colour" in conbrio("cellular", "pots/pot.front", "-t", "threshold", "-o", "one.png").err
    assert "1 image in colour: pot.front." in conbrio("cellular", "pots", "-t", "threshold", "-o", "done").err
    assert [Image.open(f"done/pot.{view}.png").getextrema() for view in ("front", "side")] == [(0, 0), (255, 255)]
