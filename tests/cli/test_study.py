import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
from commands import PROCESS, conbrio, result
from ranks import run
from safetensors.numpy import load_file

import conbrio as cb
from conbrio.analysis import compare, fit_weber, make_stimuli, numerosity_study, read_stimuli
from conbrio.analysis.stimuli import stimuli_of
from conbrio.cli import study
from conbrio.core.pictures import ImageLayout
from conbrio.formats.dataset import Dataset
from conbrio.report import numerosity as report

STUDY = "study", "numerosity"
TINY = "--hidden", "12,20", "--epochs", "2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(report, "_sections", lambda _: {})


@pytest.fixture(scope="module")
def stimuli():
    return make_stimuli(2, random_state=0)


@pytest.mark.heavy
def test_learning_sharpens_the_comparison_and_the_tables_bear_it_out():
    facts = result(*STUDY, "--copies", 40, "--epochs", 100, "--learning-rate", 0.2, "--seed", 7)
    assert (facts["layers"], facts["images"], facts["test_images"]) == ([900, 80, 400], 10_240, 5120)
    assert facts["weber_fraction"] < 0.3
    assert facts["weber_fraction"] < 0.5 * min(facts["pixels_weber_fraction"], facts["untrained_weber_fraction"])
    weber, answers, units, tuning = (pd.read_csv(Path("numerosity-study", name)) for name in report.FILES[1:])
    assert weber.readout.tolist() == ["raw pixels", "untrained net", "layer 1", "layer 2"]
    assert weber.weber_fraction.tolist()[2:] == pytest.approx(facts["layer_weber_fractions"])
    top = answers[answers.readout == "layer 2"]
    assert fit_weber(top.ratio, top.larger, top.trials).fraction == pytest.approx(facts["weber_fraction"])
    assert units.detector.tolist() == ((units.r_squared >= 0.1) & (units.area_coefficient.abs() < 0.1)).tolist()
    assert units.detector.sum() == facts["detectors"]
    unit = units.numerosity_coefficient.idxmin()
    assert tuning[tuning.unit == unit].corr("spearman").loc["numerosity", "mean"] < -0.9
    page = Path(facts["report"]).read_text()
    assert f"<strong>{facts['weber_fraction']:.3f}</strong>" in page
    assert page.count("<img") == 6


def test_the_baselines_are_the_pixels_and_the_net_s_own_start(stimuli):
    new = make_stimuli(2, random_state=1)
    trained, start = (cb.DBN((12, 20), epochs=epochs, random_state=5).fit(stimuli.X) for epochs in (2, 0))
    found = numerosity_study(trained, stimuli, new).comparisons
    for name, code in ("raw pixels", np.asarray), ("untrained net", start.transform), ("layer 2", trained.transform):
        expected = compare((code(stimuli.X), stimuli.numerosity), (code(new.X), new.numerosity))
        np.testing.assert_array_equal(found[name].larger, expected.larger)


def test_a_run_resumes_with_its_own_seed_and_a_saved_net_can_be_studied(no_figures):
    first = result(*STUDY, "--copies", 2, *TINY, "-o", "a")
    resumed = result(*STUDY, "--copies", 2, *TINY, "--epochs", "2,4", "-o", "a", "--resume")
    result(*STUDY, "--copies", 2, *TINY, "--epochs", "2,4", "-o", "b", "--seed", first["seed"], "--threads", 1)
    np.testing.assert_equal(load_file("a/model.safetensors"), load_file("b/model.safetensors"))
    assert "has the seed" in conbrio(*STUDY, "-o", "a", "--resume", "--seed", first["seed"] + 1).err

    result("convert", "a/model.safetensors", "DN.mat")
    for model in "a/model.safetensors", "DN.mat":
        again = result(*STUDY, "--copies", 2, "--model", model, "--seed", first["seed"], "-o", "c")
        assert again["accuracy"] == pytest.approx(resumed["accuracy"], abs=0.01)
    assert not Path("c/model.safetensors").exists()
    assert "takes 900" in conbrio(*STUDY, "--copies", 1, "--model", "DN.mat", "--image-shape", "40x40").err


def test_the_published_layouts_and_unlabelled_images_give_the_same_stimuli(stimuli):
    X, counts = stimuli.X.astype(np.float64), stimuli.numerosity.astype(np.float64)
    info = {"numerosity": [1, 32], "size": [30, 30]}
    scipy.io.savemat("a.mat", {"data_images": X, "data_labels": np.c_[counts, stimuli.area], "data_info": info})
    scipy.io.savemat("b.mat", {"D": X.T.astype(np.uint8), "N_list": counts[None], "cumArea_list": stimuli.area[None]})
    scipy.io.savemat("c.mat", {"batchdata": X.reshape(8, 64, 900).transpose(1, 2, 0).astype(np.float32)})
    cb.analysis.write_stimuli(stimuli, "d.mat")
    np.save("white.npy", (255 - 255 * X).astype(np.uint8).reshape(-1, 30, 30))
    for name in "a.mat", "b.mat", "c.mat", "d.mat", "white.npy":
        read = read_stimuli(name)
        np.testing.assert_array_equal(1 - read.X if name == "white.npy" else read.X, stimuli.X)
        np.testing.assert_array_equal([read.numerosity, read.area], [stimuli.numerosity, stimuli.area])


@pytest.mark.parametrize("order", ["C", "F"])
def test_objects_of_one_colour_on_another_are_counted_and_measured(order):
    made = make_stimuli(3, numerosities=range(1, 5), areas=[10, 20], shape=(10, 12), random_state=0)
    yellow_on_blue = np.where(made.X.reshape(-1, 10, 12, 1), [1.0, 1, 0], [0.0, 0, 1])
    rows = np.array([image.ravel(order) for image in yellow_on_blue])
    read = stimuli_of(Dataset(rows, image=ImageLayout((10, 12, 3), order)), "colours")
    np.testing.assert_array_equal([read.numerosity, read.area], [made.numerosity, made.area])


def test_a_user_s_stimuli_are_split_or_come_with_a_test_file(no_figures):
    result(*STUDY, "--copies", 5, *TINY, "--seed", 3, "--save-stimuli", "own.mat")
    np.testing.assert_array_equal(read_stimuli("own.mat").X, make_stimuli(5, random_state=3).X)
    facts = result(*STUDY, "own.mat", *TINY, "--references", 10, "--span", "0.5,2")
    assert (facts["images"], facts["test_images"]) == (1024, 256)
    answers = pd.read_csv("numerosity-study/psychometric.csv")
    assert (set(answers.numerosity), set(answers.trials)) == (set(range(5, 21)) - {10}, {8})

    small = make_stimuli(20, numerosities=range(1, 7), areas=[10, 20], shape=(10, 12), random_state=0)
    table = pd.DataFrame(small.X).add_prefix("p").assign(n=small.numerosity)
    table[:180].to_csv("train.csv", index=False)
    outcomes = []
    for columns in table.columns, table.columns[::-1]:
        table[180:][columns].to_csv("test.csv", index=False)
        outcomes.append(
            result(*STUDY, "train.csv", "--target", "n", "--test", "test.csv", *TINY, "--references", 4, "--seed", 0)
        )
    assert outcomes[0] == outcomes[1]
    assert outcomes[0]["test_images"] == 60


def test_empty_images_and_a_fixed_area_are_studied(stimuli):
    X, counts = np.r_[stimuli.X, np.zeros((9, 900))], np.r_[stimuli.numerosity, [0] * 9]
    own = cb.analysis.Stimuli(X.tolist(), counts.tolist(), 50 * (counts[:, None] > 0))
    found = numerosity_study(cb.RBM(8, epochs=1, random_state=0).fit(X), own, own)
    assert (list(found.selectivity.coefficients), found.tuning.levels[0]) == (["numerosity"], 0)
    cb.report.write_study(found, "deep/er")
    assert "area" not in Path("deep/er/units.csv").read_text()


@pytest.mark.heavy
def test_two_ranks_share_the_training():
    outcome = run([*PROCESS, *STUDY, "--copies", "2", *TINY, "--ranks", "2", "--json"])
    assert (outcome.returncode, json.loads(outcome.stdout)["ranks"]) == (0, 2)
    assert (outcome.stderr.count("Made 512 images"), outcome.stderr.count("in communication")) == (1, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--references", "8,40"], "reference 40 needs training stimuli"),
        (["--references", "eight"], "--references must be a finite number"),
        (["--span", "2"], "a ratio below 1 and a ratio above"),
        (["--copies", "0"], "--copies must be"),
        (["--epochs", "1,2,3"], "3 values for 2 layers"),
        (["--model", "m.safetensors", "--epochs", "3"], "--epochs has no use with --model"),
        (["--labels", "y.csv"], "--labels needs your own images"),
        (["grey.npy", "--copies", "3"], "--copies is for generated images"),
        (["grey.npy"], "with --labels or --target"),
        (["grey.npy", "--labels", "words.txt"], "number of objects, not few, many"),
        (["grey.npy", "--labels", "one-hot.npy"], "has the label 0, but is not empty"),
        (["-o", "grey.npy"], "Cannot make the folder"),
        (["--save-stimuli", "s.csv"], "in .mat"),
    ],
)
def test_bad_input_is_refused_before_training(arguments, message, monkeypatch):
    monkeypatch.setattr(study, "COPIES", 1)
    np.save("grey.npy", np.random.default_rng(0).random((4, 9, 9)))
    np.save("one-hot.npy", np.eye(3)[[0, 1, 2, 1]])
    Path("words.txt").write_text("few\nmany\nfew\nmany\n")
    outcome = conbrio(*STUDY, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert not list(Path().rglob("*.safetensors"))
