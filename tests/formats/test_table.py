from compression import bz2, gzip, lzma, zstd

import numpy as np
import pandas as pd
import pytest

from conbrio.core.errors import InputError
from conbrio.formats.frames import read_table
from conbrio.formats.reading import read_data

CLEAN = "size,mass,kind\n1.5,-2,cat\n0.25,30,dog\n4,5,cat\n"
VALUES = [[1.5, -2], [0.25, 30], [4, 5]]
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "  size  mass kind\n  1.5   -2   cat\n  0.25\t30   dog  \n  4     5    cat",
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'size,mass,kind\n"1,5",-2,cat\n"0,25",30,dog\n4,5,cat\n',
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "titles": "Pets, by kind\nExported 2024,,\n\n" + CLEAN,
    "blank rows": CLEAN.replace("cat\n", "cat\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "pandas": ",size,mass,kind\n7,1.5,-2,cat\n0,0.25,30,dog\n3,4,5,cat\n",
    "R": '"size" "mass" "kind"\n"1" 1.5 -2 "cat"\n"2" 0.25 30 "dog"\n"3" 4 5 "cat"\n',
    "units": CLEAN.replace("kind\n", "kind\ncm,kg,\n"),
    "header again": CLEAN.replace("dog\n", "dog\nsize,mass,kind\n"),
    "footnote": CLEAN + "\nSource: the vet,,\n",
    "total": CLEAN + "Total,33,\n",
    "comment": CLEAN.replace("dog\n", "dog\n# weighed again\n"),
    "title with a number": "Year,2024\n" + CLEAN,
    "savetxt": "# " + CLEAN.replace(",", " "),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_way_a_table_is_saved_makes_no_difference(write, way):
    data = read_data(write("a.csv", SAVED[way]), target="kind")
    assert (data.columns, data.values.tolist(), data.y.tolist()) == (("size", "mass"), VALUES, ["cat", "dog", "cat"])


@pytest.mark.parametrize(
    ("way", "note"), [("titles", "2 lines above"), ("blank rows", "3 blank rows"), ("pandas", "first column")]
)
def test_what_is_left_out_is_noted(write, way, note):
    (noted,) = read_data(write("a.csv", SAVED[way]), target="kind").notes
    assert note in noted


@pytest.mark.parametrize("options", [{}, {"index": False}, {"index": False, "header": False}])
@pytest.mark.parametrize("values", [np.random.default_rng(0).normal(size=(300, 4)), np.eye(5, dtype=int)])
def test_what_pandas_writes_without_names_comes_back_exactly(tmp_path, values, options):
    pd.DataFrame(values).to_csv(tmp_path / "a.csv", **options)
    np.testing.assert_array_equal(read_data(tmp_path / "a.csv").values, values)


def test_a_first_row_that_counts_is_data_when_others_are_like_it(write):
    assert read_data(write("a.csv", "0,1,2\n3,4,5\n")).values.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_integers_stay_integers_and_only_pixels_are_divided(write):
    counts = read_data(write("a.csv", "7,0,16\n\n3,2,1\n"), target="1")
    assert (counts.X.dtype.kind, counts.X.tolist(), counts.y.tolist()) == ("i", [[0, 16], [2, 1]], [7, 3])
    assert counts.columns is None
    np.testing.assert_allclose(read_data(write("a.csv", "0,255\n204,0\n")).X, [[0, 1], [0.8, 0]])


def test_true_and_false_are_inputs_of_one_and_zero(write):
    assert read_data(write("a.csv", "a,b\nTrue,07\nFalse,08\n")).values.tolist() == [[1, 7], [0, 8]]


def test_the_target_shows_a_header_of_numbers(write):
    data = read_data(write("a.csv", "label,400,410\n1,0.5,0.6\n2,0.7,0.8\n"), target="label")
    assert (data.columns, data.y.tolist()) == (("400", "410"), [1, 2])


def test_a_label_column_read_as_an_input_is_noted(write):
    assert 'target="Label"' in read_data(write("a.csv", "Label,a\n1,2\n")).notes[0]


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("a,b\n1,2\n\n3,\n", None, "line 4, column b: the value is missing"),
        ("1,2,3\n4,5,6\n7,8", None, "line 3, column 3: the value is missing"),
        ("NaN,NaN\n1,2\n3,4\n", None, "line 1, column 1: the value is missing"),
        ("a,b\n1,2\n3,inf\n", None, "line 3, column b: the value is infinite"),
        ("1,2,x\n4,5,6\n7,8,9\n", None, "line 1, column 3: 'x' is not a number"),
        ("a;b\n1,5;2\nl,5;3\n", None, "line 3, column a: 'l,5' is not a number"),
        ("a;b\n1,234;2\n12,500;3\n", None, "column a, the mark in '1,234' could be a decimal or a thousands"),
        ("a;b\n1.234;2\n950;3\n", None, "column a, the mark in '1.234' could be a decimal or a thousands"),
        ("1,2\n3,4,5\n6,7\n", None, "3 cells on line 2"),
        ('a,b\n1,"x\n2,y\n3,z"\n', "b", "quotation mark on line 2"),
        ("a,b\n", None, "no rows"),
        (CLEAN, None, 'target="kind"'),
        (CLEAN, "type", "no column type. Its columns are size, mass, kind"),
        ("1,2\n3,4\n", "label", "number from 1 to 2"),
        ("a,a,b\n1,2,3\n", "a", "2 columns called a"),
        ("a,b\n1,x\n2,NA\n", "b", "no label on line 3"),
    ],
)
def test_faults_are_located(write, text, target, message):
    with pytest.raises(InputError, match=message):
        read_data(write("a.csv", text), target=target)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_the_limit_on_text(write, monkeypatch, pack):
    monkeypatch.setattr("conbrio.formats.text.MOST_BYTES", 1000)
    with pytest.raises(InputError, match=r"Save it as \.npy"):
        read_data(write("a.csv", pack(b"1,2\n" * 251)))


def test_wine(public_data):
    path = public_data / "tables/winequality-red.csv"
    data = read_data(path, target="quality")
    np.testing.assert_array_equal(np.column_stack([data.values, data.y]), np.loadtxt(path, delimiter=";", skiprows=1))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1 234,5", "12"], [1234.5, 12]),
        (["1'234.5", "1,000,000"], [1234.5, 1e6]),
        (["$12.50", "-$3", "($4.00)", "5 €"], [12.5, -3, -4, 5]),
        (["12.50-", "\N{MINUS SIGN}3"], [-12.5, -3]),
        (["45%", "2,5 %"], [0.45, 0.025]),
    ],
)
def test_numbers_as_spreadsheets_show_them(write, cells, values):
    assert read_table(write("a.csv", "a;b\n" + "".join(f"{cell};x\n" for cell in cells)))["a"].tolist() == values


def test_the_decimal_mark_comes_from_another_column_or_from_the_user(write):
    assert read_table(write("a.csv", "a;b\n1.234;2,5\n"))["a"].tolist() == [1234]
    doubtful = write("a.csv", "a;b\n1,234;2\n")
    assert [read_table(doubtful, decimal=mark)["a"][0] for mark in ("point", "comma")] == [1234, 1.234]


def test_a_raw_table_keeps_gaps_words_and_codes(write):
    text = 'zip;size;note\n01234;1,5;"two\nlines"\n99999;n.d.;5\'10"\n00007;;  padded \n12345;2;NA\n'
    table = read_table(write("a.csv", text)).fillna("gap")
    assert table.to_dict("list") == {
        "zip": ["01234", "99999", "00007", "12345"],
        "size": [1.5, "n.d.", "gap", 2],
        "note": ["two lines", "5'10\"", "padded", "gap"],
    }


@pytest.mark.parametrize(
    "text", ["kind,size\ncat,\ndog,2\ncat,3\ncat,4\n", "My pets\nkind,size\ncat,s\ndog,m\ncat,l\ncat,s\n"]
)
def test_the_header_is_found_with_no_number_under_it(write, text):
    assert read_table(write("a.csv", text))["kind"].tolist() == ["cat", "dog", "cat", "cat"]


def test_words_alone_have_no_header_if_the_first_row_recurs(write):
    assert read_table(write("a.csv", "p,x,s\ne,x,y\np,b,s\n"))["1"].tolist() == ["p", "e", "p"]


def test_a_first_row_of_dashes_is_no_row_of_units(write):
    assert len(read_table(write("a.csv", "kind,a,b\ncat,-,-\ndog,1,2\ncat,3,4\n"), target="kind")) == 3


def test_short_lines_are_noted(write):
    assert "starting with line 3" in read_table(write("a.csv", "a,b,c\n1,2,3\n4,5\n6,7,8\n")).attrs["notes"][0]


def test_an_encoding_can_be_named(write):
    path = write("a.csv", "вид,a\n бык,1\n".encode("cp1251"))
    assert read_table(path, encoding="cp1251")["вид"].tolist() == ["бык"]
    for wrong in "utf-8", "klingon":
        with pytest.raises(InputError, match="Correct encoding"):
            read_table(path, encoding=wrong)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("007 7 010 007", ["007", "7", "010", "007"]),
        ("1.0 2.0 1.0 1", ["1.0", "2.0", "1.0", "1.0"]),
        ("TRUE FALSE TRUE TRUE", ["TRUE", "FALSE", "TRUE", "TRUE"]),
        ("+1 -1 +1 -1", ["+1", "-1", "+1", "-1"]),
        ("3 NA 1 3", [3, 1, 3]),
        ("EU NA AS EU", ["EU", "NA", "AS", "EU"]),
        ("YES NA NO YES", ["YES", "NO", "YES"]),
        ("None Some ? None", ["None", "Some", "None"]),
        ("1.5 2.25 oops 4 5.5 6", [1.5, 2.25, 4, 5.5, 6]),
    ],
)
def test_the_target_keeps_its_spelling_and_its_gaps_are_noted(write, cells, labels):
    table = read_table(write("a.csv", "x,y\n" + "".join(f"1,{cell}\n" for cell in cells.split())), target="y")
    assert table["y"].tolist() == labels
    assert any("Left out 1 row" in note for note in table.attrs["notes"]) == (len(labels) < len(cells.split()))


@pytest.mark.parametrize(
    ("first", "is_index"), [("abcdefgh", True), ("01201201", True), ("aabbaabb", False), ("75575775", False)]
)
def test_an_unnamed_first_column_is_left_out_only_if_it_names_the_rows(tmp_path, first, is_index):
    (tmp_path / "t.csv").write_text(",x,y\n" + "".join(f"{cell},1.5,2.5\n" for cell in first))
    assert list(read_table(tmp_path / "t.csv")) == ["1"] * (not is_index) + ["x", "y"]


@pytest.mark.parametrize("units", ["cm,cm,-", "cm,kg,", "(cm),(kg),(name)", "# measured in May"])
def test_units_do_not_replace_the_header_when_no_target_is_named(write, units):
    table = read_table(write("a.csv", CLEAN.replace("kind\n", f"kind\n{units}\n")))
    assert list(table) == ["size", "mass", "kind"]
    assert table[["size", "mass"]].to_numpy().tolist() == VALUES


def test_a_line_of_groups_above_the_header_is_a_title(write):
    assert list(read_table(write("a.csv", "body,body,name\n" + CLEAN))) == ["size", "mass", "kind"]


@pytest.mark.parametrize("name", ['"Doe, J"', '5" or 6"'])
def test_quotation_marks_do_not_hide_a_line_of_the_wrong_width(write, name):
    text = f"name,a,b\n{name},1,2\nx,3,4\ny,5,6\n"
    assert read_table(write("a.csv", text))["b"].tolist() == [2, 4, 6]
    with pytest.raises(InputError, match="4 cells on line 5"):
        read_table(write("a.csv", f"{text}{name},7,8,9\n"))


def test_a_wide_table_keeps_its_names_and_codes(write):
    frame = pd.DataFrame(np.arange(7500).reshape(3, -1) / 4).add_prefix("gene").assign(code=["007", "010", "007"])
    pd.testing.assert_frame_equal(read_table(write("a.csv", frame.to_csv(index=False))), frame)


@pytest.mark.parametrize("kinds", [("cat", "dog"), ("group 1", "group 2")])
@pytest.mark.parametrize("target", [None, "kind"])
def test_gaps_between_tabs_stay_in_their_columns(write, kinds, target):
    frame = pd.DataFrame(np.arange(80).reshape(20, 4) / 4, columns=list("abcd")).assign(kind=kinds * 10)
    frame.loc[[12, 17], "b"] = np.nan
    path = write("a.tsv", frame.to_csv(sep="\t", index=False))
    pd.testing.assert_frame_equal(read_table(path, target=target), frame, check_dtype=False)


def test_columns_may_be_lined_up_by_several_tabs(write):
    text = "size\t\tmass\tkind\n1.5\t\t-2\t\tcat\n0.25\t30\t\tdog\n4\t\t5\t\tcat\n"
    assert read_table(write("a.txt", text)).equals(read_table(write("b.csv", CLEAN)))


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("mass", [np.nan, 2.5])
def test_one_column_of_decimal_commas_does_not_make_the_comma_a_separator(write, separator, mass):
    frame = pd.DataFrame({"kind": ["cat", "dog"] * 3, "coat": "long", "mass": [3.5, 24.5, mass, 31.5, 4.5, 9.5]})
    pd.testing.assert_frame_equal(
        read_table(write("a.csv", frame.to_csv(sep=separator, decimal=",", index=False))), frame
    )


def test_a_comment_of_as_many_words_as_there_are_columns_is_no_row(write):
    assert read_table(write("a.tsv", "a\tb\n1\t2\n# again\n3\t4\n")).to_numpy().tolist() == [[1, 2], [3, 4]]
