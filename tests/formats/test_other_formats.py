import bz2
import gzip
import io
import json
import sqlite3
import sys
import tarfile
import zipfile
from contextlib import closing

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from sklearn.datasets import dump_svmlight_file

from conbrio.core.errors import InputError
from conbrio.formats.frames import read_table
from conbrio.formats.reading import read_data
from conbrio.models.data import Data
from conbrio.models.examples import Expectation
from conbrio.models.model import Model
from conbrio.models.options import TableOptions
from conbrio.models.storage import load
from conbrio.models.training import train
from conbrio.perceptron.classifier import MLPClassifier

POTS = (
    "@relation pots\n@attribute height numeric\n@attribute glaze {1,2,3}\n@attribute kind {0.5,1.5,2.5}\n@data\n"
    "6,1,0.5\n7,3,0.5\n8,2,1.5\n20,1,1.5\n22,2,2.5\n25,3,2.5\n"
)
ROWS = np.array([[0.5, 0, 1, 0.25], [0, 0.25, 0, 0], [0.75, 0.1, 1, 0], [0, 0.5, 0.2, 0]])
SIGNS = np.array([1, -1, 1, -1])


@pytest.mark.parametrize(
    ("name", "resave"),
    [
        ("pots.arff", str.encode),
        ("pots.txt", lambda text: ("% a remark, 1, 2\n" * 200 + text).replace("\n", "\r\n").encode("utf-16")),
        ("pots.arff.gz", lambda text: gzip.compress(text.replace(" ", "\t").encode("utf-8-sig"))),
    ],
)
def test_nominal_attributes_are_categories_though_they_look_like_numbers(write, name, resave):
    training = Data(write(name, resave(POTS)), TableOptions(target="kind")).for_perceptron()
    assert training.preparation.get_feature_names_out().tolist() == ["height", "glaze=1", "glaze=2", "glaze=3"]
    np.testing.assert_array_equal(training.X[:, 1:], np.eye(3)[[0, 2, 1, 0, 1, 2]])
    assert (training.task, training.y.tolist()) == ("classification", ["0.5", "0.5", "1.5", "1.5", "2.5", "2.5"])


def test_every_kind_of_attribute_and_row(write):
    text = """@RELATION 'all kinds'
        @ATTRIBUTE 'the count' INTEGER % which may have a fraction
        @attribute coat{ 'long hair', short }
        @attribute remark string
        @attribute born date "dd/MM/yyyy 'at' HH:mm"
        @attribute seen date
        @DATA
        1.5, short, 'a, b', '03/02/2001 at 04:05', 2020-01-02T03:04:05
        % a remark
        ?,?,?,?,?
        {2 '007', 3 ?, 4 2021-12-31}
    """
    expected = {
        "the count": [1.5, np.nan, 0],
        "coat": pd.Categorical(["short", None, "long hair"], ["long hair", "short"]),
        "remark": ["a, b", None, "007"],
        "born": pd.to_datetime(["2001-02-03 04:05", None, None]),
        "seen": pd.to_datetime(["2020-01-02 03:04:05", None, "2021-12-31 00:00:00"]),
    }
    pd.testing.assert_frame_equal(read_table(write("a.arff", text)), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("7,3,", "7,4,", "line 7 .*none of those"),
        ("7,3,", "7%,3,", "line 7 .*no number"),
        ("7,3,", "7,", "line 7 .*expected 3 values"),
        ("7,3,", "?,3,", "line 7, column height: the value is missing"),
        ("height numeric", "height relational", "line 2 .*expected a name"),
        ("height numeric", "height date yyyy-MM", "line 6 .*declared as a date"),
        ("height", "glaze", "line 3 .*an earlier attribute"),
        ("@data", "", "no rows below"),
    ],
)
def test_a_fault_in_arff_has_its_line(write, old, new, message):
    with pytest.raises(InputError, match=message):
        read_data(write("a.arff", POTS.replace(old, new)), target="kind")


def test_parquet_keeps_its_types_and_a_named_index(tmp_path):
    frame = pd.DataFrame(
        {
            "day": pd.date_range("2020-01-01", periods=3),
            "zip": ["007", None, "010"],
            "glaze": pd.Categorical(["1", "2", "1"]),
            "mass": [1.5, np.nan, 3],
        }
    )
    frame.set_index("day").to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.parquet"), frame)
    pd.DataFrame(ROWS, [9, 3, 4, 1], list("abcd")).assign(sign=SIGNS).to_parquet(tmp_path / "numbers")
    data = read_data(tmp_path / "numbers", target="sign")
    assert (data.values.tolist(), data.y.tolist()) == (ROWS.tolist(), SIGNS.tolist())


def test_parquet_without_an_engine_says_what_to_install(write, monkeypatch):
    path = write("a.parquet", pd.DataFrame({"a": [1]}).to_parquet())
    for engine in "pyarrow", "fastparquet":
        monkeypatch.setitem(sys.modules, engine, None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read_table(path)


def svmlight(rows, labels, **options):
    dump_svmlight_file(rows, labels, file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.parametrize("options", [{"zero_based": False}, {"comment": "from 0", "query_id": [1, 1, 2, 2]}])
@pytest.mark.parametrize(("name", "pack"), [("a.svm", bytes), ("a.txt", bytes), ("a1a.bz2", bz2.compress)])
def test_libsvm_as_scikit_learn_writes_it(write, options, name, pack):
    data = read_data(write(name, pack(svmlight(ROWS, SIGNS, **options))))
    assert (data.values.tolist(), data.y.tolist()) == (ROWS.tolist(), SIGNS.tolist())


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_later_libsvm_file_has_the_columns_of_training(write, tmp_path, zero_based):
    path, net = write("a.svm", svmlight(ROWS, SIGNS, zero_based=zero_based)), MLPClassifier(epochs=1, random_state=0)
    train(net, path, hold_out=0, output=tmp_path / "m.safetensors")
    model = Model.of(load(tmp_path / "m.safetensors"))
    for rows in ROWS[1::2], np.column_stack([ROWS[1::2], [0, 7]]):  # without the end columns, and with a new one
        later = Data(write("later.svm", svmlight(rows, SIGNS[1::2], zero_based=zero_based)))
        np.testing.assert_array_equal(model.examples(later).X, ROWS[1::2])


def test_libsvm_is_padded_but_not_cut_for_a_model_of_other_data(write):
    later = Data(write("a.svm", "# Column indices are one-based\n1 2:0.5\n"))
    assert later.examples(Expectation(None, 3, None)).X.tolist() == [[0, 0.5, 0]]
    with pytest.raises(InputError, match="2 values a row, but the model takes 1"):
        later.examples(Expectation(None, 1, None))


@pytest.mark.parametrize("line", ["1 2:1 1:1", "1 1:0,5", "1,2 1:1", "1 1:1 2"])
def test_a_fault_in_libsvm_has_its_line(write, line):
    with pytest.raises(InputError, match=f"line 3 \\('{line}'\\)"):
        read_data(write("a.txt", f"1 1:1\n\n{line}\n0 2:1\n"))


@pytest.mark.parametrize(
    "text",
    [
        "1 12:30\n2 12:45\n",
        "20200101 12:30,5.5\n20200102 12:45,6.5\n",
        "2020-01-01 12:30,5.5\n2020-01-02 12:45,6.5\n",
        "[m],[s]\n1,2\n3,4\n",
        ">50K\n<=50K\n",
        "@user,count\nann,1\nbob,2\n",
    ],
)
def test_a_table_that_starts_like_another_format_is_a_table(write, text):
    assert len(read_table(write("a.txt", text))) == 2


def zipped(path, *members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members:
            archive.writestr(name, content)


def sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        FRAME.to_sql("pots", database)


def tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


FRAME = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
OFFICE = "[Content_Types].xml", ""
WRITERS = [
    ("JSON", FRAME.to_json),
    ("JSON", lambda path: FRAME.to_json(path, orient="records", lines=True)),
    ("JSON", lambda path: path.write_text(json.dumps(ROWS.tolist(), indent=1), "utf-16")),
    ("JSON", lambda path: path.write_text("[1, 2, 3]")),
    ("XML", lambda path: FRAME.to_xml(path, parser="etree")),
    ("SQLite", sqlite),
    ("Feather", FRAME.to_feather),
    ("Stata", FRAME.to_stata),
    ("Stata", lambda path: FRAME.to_stata(path, version=118)),
    ("HDF5", lambda path: h5py.File(path, "w").close()),
    ("NetCDF", lambda path: scipy.io.netcdf_file(path, "w").close()),
    ("tar", tar),
    ("zip archive", lambda path: zipped(path, ("a.csv", "1,2"))),
    (".ods", lambda path: zipped(path, ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"))),
    ("Word", lambda path: zipped(path, OFFICE, ("word/document.xml", ""))),
    (".xlsb", lambda path: zipped(path, OFFICE, ("xl/workbook.bin", ""))),
    ("FASTA", lambda path: path.write_text(">one, 1\nMKV-LAAGIVG\nMKV\n>two, 2\nMKVALAAGIVG\nMKV\n")),
    ("FASTA", lambda path: path.write_text(">a\nACGT\n>b\nACGA\n")),
    ("RData", lambda path: path.write_bytes(gzip.compress(b"RDX3\nX\n\0\0\0\3"))),
    ("SPSS", lambda path: path.write_bytes(b"$FL2@(#) IBM SPSS STATISTICS")),
    ("SAS", lambda path: path.write_bytes(b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!")),
    ("PDF", lambda path: path.write_bytes(b"%PDF-1.7\n1 0 obj\n")),
    ("Matrix Market", lambda path: path.write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 3\n")),
]


@pytest.mark.parametrize(("name", "save"), WRITERS, ids=[name for name, _ in WRITERS])
def test_other_formats_are_refused_by_name(tmp_path, name, save):
    save(path := tmp_path / "data")
    for read in read_data, read_table:
        with pytest.raises(InputError, match=f"data is .*{name}"):
            read(path)
