"""Every command in the docs runs: in one process, briefly, and on small files made here under the same names."""

import gzip
import io
import re
import shlex
import shutil
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import conbrio
from PIL import Image

import conbrio as cb

ROOT = Path(__file__).parents[1]
BRIEFLY = {"train": "--epochs 1", "study": "--epochs 1", "solve": "--time-limit 0.1"}


def commands(page):
    blocks = "".join(re.findall(r"```(?:sh|text)\n(.*?)```", page.read_text(), re.DOTALL)).replace("\\\n", " ")
    found = re.findall(r"^(?:(?:mpiexec|srun) .*?)?conbrio (.*)", blocks, re.MULTILINE)
    return [re.sub(r" --ranks \d+| --mpi", "", line) for line in found if not line.startswith("fetch")]  # no network


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if commands(page)]


@pytest.fixture(scope="module")
def files(tmp_path_factory, digits):
    folder, images, labels = (
        tmp_path_factory.mktemp("files"),
        np.uint8(255 * digits[0][:60]).reshape(-1, 8, 8),
        digits[1][:60],
    )
    for part in "train", "t10k":
        for name, array in ("images-idx3", images), ("labels-idx1", np.uint8(labels)):
            header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))
    np.save(folder / "data.npy", images)
    for name in "faces", "scans":
        (folder / name).mkdir()
        for number, image in enumerate(images[:12]):
            Image.fromarray(image).save(folder / name / f"{number}.png")
    Image.fromarray(images[0] < 128).save(folder / "drawing.png")

    table = pd.DataFrame(
        {"mass": images.sum(axis=(1, 2)), "island": labels % 3, "species": np.where(labels < 5, "a", "b")}
    )
    table.to_csv(folder / "penguins.csv", index=False)
    table.drop(columns="species").to_excel(folder / "new.xlsx", index=False)
    (folder / "xor.csv").write_text("a,b,kind\n0,0,same\n0,1,other\n1,0,other\n1,1,same\n")

    (folder / "G1.txt").write_text("3 3\n1 2 1\n2 3 1\n1 3 1\n")
    (folder / "keller4.clq").write_text("p edge 3 2\ne 1 2\ne 2 3\n")
    (folder / "roads.mtx").write_text("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n")
    (folder / "bqp500.gz").write_bytes(gzip.compress(b"3\n" + b"2 2\n1 1 3\n1 2 -1\n" * 3))

    stimuli = cb.analysis.make_stimuli(1, random_state=0)
    cb.analysis.write_stimuli(stimuli, folder / "StoianovZorzi2012_data.mat")
    for rows, counts in ("dots.npy", "counts.csv"), ("new.npy", "new-counts.csv"):
        np.save(folder / rows, stimuli.X)
        np.savetxt(folder / counts, stimuli.numerosity, "%d")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    monkeypatch.setattr("sys.stdin", io.StringIO())
    monkeypatch.setattr("conbrio.plan.machine.PROBE_SECONDS", 2e-4)
    for line in commands(page):
        words = shlex.split(line, comments=True)
        words += BRIEFLY.get(words[0], "").split() + ["--copies", "1"] * (
            words[:3] == ["study", "numerosity", "--seed"]
        )
        outcome = conbrio(*words)
        assert outcome.status == 0, f"conbrio {line}\n{outcome.err}"
