import csv
import io
import json
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import PROCESS, conbrio, result
from ranks import run
from safetensors.numpy import load_file

import conbrio as cb
from conbrio.preparation.table_preparer import TablePreparer
from conbrio.training.checkpoint import Checkpoint

QUICK = "--hidden", "16", "--epochs", "60", "--learning-rate", "0.01", "--seed", "0", "-o", "m.safetensors"
TRAIN = "train", "mlp", "pets.csv", "--target", "kind", *QUICK


@pytest.fixture
def pets(tmp_path, monkeypatch):
    """Half are of the kind 007, and the mass and the coat together tell the kind."""
    monkeypatch.chdir(tmp_path)
    random, kind = np.random.default_rng(0), np.arange(120) % 4 % 3
    pets = pd.DataFrame(
        {
            "tag id": [f"{number:04}" for number in random.permutation(120)],
            "mass": (np.array([4, 30, 30])[kind] + random.normal(size=120)).round(2),
            "coat": np.array(["short", "short", "crépu"])[kind],
            "planet": "Earth",
            "kind": np.array(["007", "1.0", "=cow"])[kind],
        }
    )
    pets.to_csv("pets.csv", index=False)
    return pets


def table(text):
    return list(csv.reader(io.StringIO(text)))


def test_it_says_what_it_did_and_measures_beside_guessing(pets):
    outcome = conbrio(*TRAIN)
    for said in "classification of kind", "identifier", "the same in every row", "2 categories", "24 rows held out":
        assert said in outcome.err
    assert "Hold-out error: 0.00% of 24\nAlways guessing 007: 50.00%" in outcome.out
    facts = result(*TRAIN, "--cv", 3)
    assert [facts[key] for key in ("test_error", "baseline_error", "rows", "layers")] == [0, 0.5, 120, [3, 16, 3]]
    assert sorted(map(str, Path().iterdir())) == ["m.safetensors", "pets.csv"]


def test_the_saved_model_has_seen_every_row_and_a_trial_only_its_own(pets, monkeypatch):
    seen, fit = [], TablePreparer.learn
    monkeypatch.setattr(TablePreparer, "learn", lambda self, X: seen.append(set(X.index)) or fit(self, X))
    result(*TRAIN, "--cv", 3)
    held = [seen[0] - rows for rows in seen[1:]]
    assert ([len(rows) for rows in held], set.union(*held)) == ([40] * 3, seen[0])
    inputs = TablePreparer(target="kind").fit_transform(pets)
    expected = cb.MLPClassifier((16,), epochs=60, learning_rate=0.01, random_state=0).fit(inputs, pets["kind"])
    np.testing.assert_array_equal(cb.load("m.safetensors").predict_proba(pets), expected.predict_proba(inputs))


def test_noise_is_not_predicted(pets):
    random = np.random.default_rng(0)
    pd.DataFrame(random.normal(size=(120, 30))).add_prefix("x").assign(kind=[0, 1] * 60).to_csv("pets.csv", index=False)
    assert result(*TRAIN, "--hold-out", 0)["training_error"] < 0.05
    assert result(*TRAIN, "--cv", 4)["test_error"] > 0.35


def test_a_file_saved_another_way_gives_the_same_model(pets):
    result(*TRAIN)
    expected = load_file("m.safetensors")
    text = "Our pets\n\n" + pets.to_csv(index=False, sep=";", decimal=",") + ";;;;\n"
    Path("german.csv").write_bytes(text.replace("\n", "\r\n").encode("cp1252"))
    pets.replace("=cow", ">cow").to_excel("pets.xlsx", index=False, startrow=2, startcol=1)
    for name in "german.csv", "pets.xlsx":
        result("train", "mlp", name, "--target", "Kind", *QUICK)
        np.testing.assert_equal(load_file("m.safetensors"), expected)


def test_predictions_carry_identifiers_and_keep_spellings(pets):
    result(*TRAIN)
    new = pets[["coat", "mass", "tag id"]][:3].assign(vet="Ann")
    new.to_csv("new.csv", index=False, sep="\t")
    outcome = conbrio("predict", "m.safetensors", "new.csv", "--probabilities")
    header, *rows = table(outcome.out)
    assert header == ["tag id", "kind", "probability_007", "probability_1.0", "probability_=cow"]
    assert [row[:2] for row in rows] == [
        list(pair) for pair in zip(new["tag id"], ["007", "1.0", "'=cow"], strict=True)
    ]
    np.testing.assert_allclose(np.array(rows)[:, 2:].astype(float), cb.load("m.safetensors").predict_proba(new), 1e-5)
    assert "does not use these columns of new.csv: vet" in outcome.err
    assert result("predict", "m.safetensors", "new.csv")["labels"] == ["007", "1.0", "=cow"]


def test_one_row_is_read_as_the_training_file_was(pets):
    grams = [f"{mass * 1000:,.0f}".replace(",", ".") for mass in pets["mass"]]
    pets.assign(mass=grams, age=np.arange(120) % 7 / 2).to_csv("pets.csv", index=False, sep=";", decimal=",")
    result(*TRAIN)
    Path("new.csv").write_text("mass;coat;age\n30.500;short;2\n")
    assert result("predict", "m.safetensors", "new.csv")["labels"] == ["1.0"]


def test_odd_cells_in_a_later_file_are_named(pets):
    result(*TRAIN)
    Path("new.csv").write_text("mass,coat\n4,bald\nheavy,crépu\n4000,short\n", "utf-8")
    outcome = conbrio("predict", "m.safetensors", "new.csv")
    assert len(table(outcome.out)) == 4
    for said in "'bald', line 2", "'heavy', line 3", "'4000', line 4) far outside":
        assert said in outcome.err


def test_a_test_file_may_spell_its_labels_otherwise(pets):
    pets.assign(kind=np.where(pets["mass"] > 15, "1.0", "0.0")).to_csv("pets.csv", index=False)
    Path("test.csv").write_text("kind,coat,mass\n0,short,4\n1,short,30\n1,short,4\n,short,4\n")
    for facts in result(*TRAIN, "--test", "test.csv"), result("evaluate", "m.safetensors", "test.csv"):
        assert (facts["test_error"], facts["baseline_error"]) == pytest.approx((1 / 3, 2 / 3))


def test_a_class_seen_once_is_learned_and_never_held_out(pets):
    pets.loc[0, "kind"], pets.loc[1, "kind"] = "yak", None
    pets.to_csv("pets.csv", index=False)
    outcome = conbrio(*TRAIN, "--cv", 2, "--json")
    assert "only one row of yak" in outcome.err
    assert "Left out 1 row with no kind: line 3" in outcome.err
    assert (json.loads(outcome.out)["rows"], json.loads(outcome.out)["classes"][-1]) == (118, "yak")


def test_regression_of_several_columns(pets):
    pets.assign(food=1000 + 3 * pets["mass"], water=-pets["mass"]).to_csv("pets.csv", index=False)
    facts = result("train", "mlp", "pets.csv", "--target", "water", "--target", "food", *QUICK)
    assert (facts["task"], facts["test_r2"]) == ("regression", pytest.approx(1, abs=0.02))
    header, *rows = table(conbrio("predict", "m.safetensors", "pets.csv").out)
    errors = np.array(rows)[:, 1:].astype(float) - np.c_[-pets["mass"], 1000 + 3 * pets["mass"]]
    scores = result("evaluate", "m.safetensors", "pets.csv")
    assert header == ["tag id", "water", "food"]
    assert scores["test_rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), 1e-4)
    assert scores["outputs"][0]["baseline_rmse"] == pytest.approx(pets["mass"].std(ddof=0))
    for data in (), ("pets.csv",):
        result("report", "m.safetensors", *data)
        assert "Residuals" in Path("m-report.html").read_text("utf-8")


def test_the_user_overrules(pets):
    pets.assign(legs=np.arange(120) % 3 + 2, pen=np.arange(120) % 2).to_csv("pets.csv", index=False)
    train = "train", "mlp", "pets.csv", "--target", "legs", *QUICK
    assert result(*train)["classes"] == [2, 3, 4]
    facts = result(
        *train, "--task", "regression", "--ignore", "kind,Coat", "--kind", "pen=category", "--encoding", "utf-8"
    )
    assert (facts["task"], facts["columns"]["coat"], facts["layers"]) == (
        "regression",
        "left out, as asked",
        [3, 16, 1],
    )
    result("transform", "m.safetensors", "pets.csv", "-o", "inputs.csv")
    assert list(pd.read_csv("inputs.csv")) == ["mass", "pen=0", "pen=1"]


def test_a_table_with_no_header(pets):
    pets[["kind", "mass", "coat"]].to_csv("pets.csv", index=False, header=False)
    pets[["mass", "coat"]].to_csv("new.csv", index=False, header=False)
    result("train", "mlp", "pets.csv", "--target", 1, *QUICK)
    assert result("predict", "m.safetensors", "new.csv")["labels"] == pets["kind"].tolist()
    assert result("evaluate", "m.safetensors", "pets.csv")["test_error"] == 0


def test_the_report_shows_the_columns_as_text(pets):
    pets.rename(columns={"coat": "<script>"}).to_csv("pets.csv", index=False)
    result(*TRAIN)
    result("report", "m.safetensors")
    page = Path("m-report.html").read_text("utf-8")
    assert all(text in page for text in ("&lt;script&gt;", "Confusions", "24 hold-out", "50.00%", "data:image/png"))
    assert "<script>" not in page


def test_a_model_from_python_serves_the_commands(pets):
    X = pets.assign(curly=1.0 * (pets["coat"] != "short"))[["mass", "curly"]]
    cb.MLPClassifier((16,), random_state=0).fit(X, pets["kind"]).save("m.safetensors")
    X[["curly", "mass"]].assign(kind=pets["kind"]).to_csv("test.csv", index=False)
    assert result("evaluate", "m.safetensors", "test.csv", "--target", "kind")["test_error"] == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train mlp pets.csv", "with --target. pets.csv has tag id, mass, coat"),
        ("train mlp pets.csv --target sort", "no column sort. Its columns are tag id, mass"),
        ("train mlp pets.csv --target planet", "only one class"),
        ("train mlp pets.csv --target kind --ignore fur", "no column fur"),
        ("train mlp pets.csv --target coat --task regression", "Regression needs numbers"),
        ("train mlp pets.csv --target kind --ignore mass,coat", "is left to learn from"),
        ("train mlp pets.csv --target kind --cv 121", "--cv must be a whole number from 2 to 120"),
        ("train mlp pets.csv --target kind --cv 2 --test pets.csv", "stand in for test data"),
        ("train mlp pets.csv --target kind --test bare.csv", "lacks columns that the model was trained on: coat"),
        ("train mlp pets.csv --target kind --solver newton", "solver must be one of"),
        ("train mlp pets.csv --target kind --kind category", "takes COLUMN=KIND"),
        ("train mlp pets.csv --target kind --encoding coat=category", "kind, use --kind"),
        ("train mlp pets.csv --target mass --class-weight balanced", "--class-weight is for classes"),
        ("train dbn bare.csv --fine-tune", "needs a label"),
        ("train dbn bare.csv --fine-tune --fine-tune-with dropout=2", "dropout must be"),
    ],
)
def test_refusals_come_before_training(pets, command, message):
    pets[["mass"]].to_csv("bare.csv", index=False)
    outcome = conbrio(*command.split(), "-o", "m.safetensors")
    assert (outcome.status, list(Path().glob("*.safetensors"))) == (2, [])
    assert message in outcome.err


def test_divergence_is_explained(pets):
    outcome = conbrio(
        "train", "mlp", "pets.csv", "--target", "mass", "--solver", "sgd", "--learning-rate", 1e3, "-o", "m"
    )
    assert (outcome.status, "rate" in outcome.err.splitlines()[-1], Path("m").exists()) == (1, True, False)


def interrupt_at(monkeypatch, name):
    """Send Ctrl-C when a checkpoint whose name contains `name` is first looked at."""

    def is_due(checkpoint):
        if name in checkpoint.path.name:
            signal.raise_signal(signal.SIGINT)
        return False

    monkeypatch.setattr(Checkpoint, "is_due", is_due)


@pytest.mark.parametrize("stage", ["m.checkpoint.safetensors", "trial"])
def test_a_stopped_run_resumes(pets, monkeypatch, stage):
    train = "train", "mlp", "pets.csv", "--target", "mass", "--epochs", 30, "--cv", 2, "-o", "m.safetensors"
    with monkeypatch.context() as patch:
        interrupt_at(patch, stage)
        assert conbrio(*train).status == 130
    assert ("unfinished run" in conbrio("evaluate", "m.checkpoint.safetensors", "pets.csv").err) == (stage != "trial")
    resumed = result(*train, "--resume")
    arrays = load_file("m.safetensors")
    assert result(*train, "--seed", resumed["seed"])["test_rmse"] == resumed["test_rmse"]
    np.testing.assert_equal(load_file("m.safetensors"), arrays)
    assert not list(Path().glob("*checkpoint*"))


def test_ranks_share_the_work(pets):
    outcome = run([*PROCESS, *TRAIN, "--cv", "2", "--ranks", "2", "--json"])
    assert (outcome.returncode, outcome.stderr.count("Read pets.csv")) == (0, 1), outcome.stderr
    assert [json.loads(outcome.stdout)[key] for key in ("ranks", "test_error")] == [2, 0]


IMAGES = "train.npy", "--labels", "train-labels.npy", "--test", "test.npy", "--test-labels", "test-labels.npy"


def test_images_as_arrays_or_as_a_table(trained):
    facts = result("train", "mlp", *IMAGES, *QUICK)
    assert facts["test_error"] < 0.06
    assert cb.load("m.safetensors")[0].method_ == "bytes"
    result("report", "m.safetensors")
    assert "Receptive fields" in Path("m-report.html").read_text("utf-8")
    for name in "train", "test":
        pixels = pd.DataFrame(np.load(f"{name}.npy").reshape(-1, 64)).add_prefix("pixel")
        pixels.assign(digit=np.load(f"{name}-labels.npy")).to_csv(f"{name}.csv", index=False)
    assert (
        result("train", "mlp", "train.csv", "--target", "digit", "--test", "test.csv", *QUICK)["test_error"]
        == facts["test_error"]
    )
    assert result("evaluate", "m.safetensors", "test.csv")["test_error"] == facts["test_error"]
    assert "Sampling is for belief nets" in conbrio("sample", "m.safetensors").err


def test_fine_tuning_keeps_both_nets_and_resumes(trained, monkeypatch):
    train = "train", "dbn", *IMAGES, "--hidden", "60,40", "--epochs", 10, "--fine-tune", "--seed", 0
    train += "--fine-tune-epochs", 30, "--fine-tune-with", "learning-rate=0.01"
    with monkeypatch.context() as patch:
        interrupt_at(patch, "run.checkpoint")
        assert conbrio(*train, "-o", "run.safetensors").status == 130
    facts = result(*train, "-o", "run.safetensors", "--resume")
    assert facts["test_error"] < min(0.08, facts["pretrained"]["test_error"])
    assert [type(step) for step in cb.load("run.safetensors")] == [cb.UnitScaler, cb.MLPClassifier]
    assert (
        result("evaluate", "run.safetensors", "test.npy", "--labels", "test-labels.npy")["test_error"]
        == facts["test_error"]
    )
    result(*train, "-o", "unbroken.safetensors")
    for name in "safetensors", "pretrained.safetensors":
        np.testing.assert_equal(load_file(f"run.{name}"), load_file(f"unbroken.{name}"))


def test_fine_tuning_starts_from_the_belief_net_as_it_is_now(trained):
    train, tuning = ("train", "rbm", *IMAGES, "--hidden", 20, "--seed", 0), ("--fine-tune", "--fine-tune-epochs", 2)
    result(*train, "--epochs", 2, "-o", "run.safetensors")
    assert "Resuming" in conbrio(*train, *tuning, "--epochs", 2, "-o", "run.safetensors", "--resume").err
    result(*train, *tuning, "--epochs", 4, "-o", "run.safetensors", "--resume")
    result(*train, *tuning, "--epochs", 4, "-o", "fresh.safetensors")
    np.testing.assert_equal(load_file("run.safetensors"), load_file("fresh.safetensors"))


def test_public_tables(public_data, tmp_path):
    def train(name, *options):
        return result("train", "mlp", public_data / "tables" / name, *options, "--seed", 0, "-o", tmp_path / "m")

    assert train("penguins.csv", "--target", "species")["test_error"] < 0.03
    assert train("xor.data")["training_error"] == 0
    cancer = train("cancer1.dt")
    assert (cancer["rows"], cancer["test_error"] < 0.04, cb.load(tmp_path / "m").early_stopping) == (174, True, True)
    building = train("building.train", "--test", public_data / "tables/building.test", "--epochs", 10)
    assert building["test_rmse"] < building["baseline_rmse"] / 2


def test_rows_of_one_subject_are_held_out_together(pets):
    random, patients = np.random.default_rng(0), np.arange(300) % 60
    traits = pd.DataFrame(random.normal(size=(60, 12))[patients]).add_prefix("trait ")
    traits.assign(patient_id=patients, kind=patients % 2).to_csv("pets.csv", index=False)
    assert "same patient_id are held out together" in conbrio(*TRAIN).err
    grouped = result(*TRAIN, "--cv", 3)
    assert grouped["rows"] == 300
    assert result(*TRAIN, "--cv", 3, "--ignore", "patient_id")["test_error"] < 0.1 < 0.3 < grouped["test_error"]


def test_an_identifier_among_pixels_is_not_learned_from(pets):
    pixels = pd.DataFrame(np.random.default_rng(0).integers(0, 256, (120, 64))).add_prefix("p")
    pixels.assign(id=range(120), kind=pets["kind"]).to_csv("pets.csv", index=False)
    assert result(*TRAIN)["layers"][0] == 64
    assert table(conbrio("predict", "m.safetensors", "pets.csv").out)[0] == ["id", "kind"]


@pytest.mark.parametrize(("spell", "rows"), [("{:.0f} kg".format, 120), (lambda x: x if x > 3.9 else "<3.9", None)])
def test_a_target_with_a_unit_or_a_limit_is_a_quantity(pets, spell, rows):
    masses = np.linspace(0, 12, 120) if rows is None else np.linspace(40, 90, 120)
    pd.DataFrame({"x": masses / 7, "kind": [spell(mass.round(2)) for mass in masses]}).to_csv("pets.csv", index=False)
    facts = result(*TRAIN, "--cv", 2)
    assert (facts["task"], facts["rows"]) == ("regression", rows or np.count_nonzero(masses > 3.9))
    assert result("evaluate", "m.safetensors", "pets.csv")["test_r2"] > 0.9


@pytest.mark.parametrize("data", [["gates.train"], ["gates.csv", "--target", "or,and"]])
def test_several_outputs_of_0_and_1_are_labels(pets, data):
    rows = [(a, b, a | b, a & b) for a, b in [(0, 0), (0, 1), (1, 0), (1, 1)] * 10]
    Path("gates.train").write_text("40 2 2\n" + "".join("{} {}\n{} {}\n".format(*row) for row in rows))
    pd.DataFrame(rows, columns=["a", "b", "or", "and"]).to_csv("gates.csv", index=False)
    assert result("train", "mlp", *data, *QUICK, "--task", "regression")["task"] == "regression"
    assert result("train", "mlp", *data, *QUICK, "--epochs", 200)["task"] == "multi-label"
    facts = result("evaluate", "m.safetensors", data[0])
    assert (facts["test_error"], facts["baseline_error"]) == (0, 0.5)
    predicted = result("predict", "m.safetensors", data[0], "--probabilities")
    assert predicted["labels"] == np.rint(predicted["probabilities"]).tolist() == [list(row[2:]) for row in rows]
    assert conbrio("report", "m.safetensors", data[0]).status == 0


def test_an_unnamed_first_column_that_was_learned_from_stays_in_a_later_file(pets):
    pets[["coat", "mass", "kind"]].rename(columns={"coat": ""}).to_csv("pets.csv", index=False)
    assert result(*TRAIN)["test_error"] == 0
    Path("new.csv").write_text(",mass\nshort,30\ncrépu,30\n", "utf-8")
    assert result("predict", "m.safetensors", "new.csv")["labels"] == ["1.0", "=cow"]
