"""Tables that can be read in two ways are read in the right one, or refused with the option that settles it."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from conbrio.core.errors import InputError
from conbrio.formats.frames import read_table
from conbrio.formats.reading import read_data

FRACTIONS = np.random.default_rng(0).random((30, 3)).round(3)
COUNTS = np.random.default_rng(0).integers(0, 5000, (30, 3))


def text_of(values, columns):
    return pd.DataFrame(values, columns=columns).to_csv(index=False)


@pytest.mark.parametrize("names", [[400, 410, 420], [2019, 2020, 2022], [0, 1, 2], [900.5, 900, 899.5]])
def test_a_series_of_numbers_unlike_its_columns_is_a_header(write, names):
    data = read_data(write("a.csv", text_of(FRACTIONS, names)))
    assert (list(map(float, data.columns)), data.values.tolist()) == (names, FRACTIONS.tolist())
    assert "line 1 as the header" in data.notes[0]


@pytest.mark.parametrize("names", [[2019, 2020, 2021], [0, 1, 2], [10, 20, 30]])
def test_a_series_like_its_columns_needs_the_option(write, names):
    path = write("a.csv", text_of(COUNTS, names))
    with pytest.raises(InputError, match=r"Line 1 of .* could be a header or a row of data.*header=False"):
        read_data(path)
    assert read_data(path, header=True).values.tolist() == COUNTS.tolist()
    assert read_data(path, header=False).values.tolist() == [names, *COUNTS.tolist()]


def test_a_word_or_the_target_among_numbers_shows_a_header(write):
    frame = pd.DataFrame(COUNTS, columns=["2019", "2020", "2021"])
    assert len(read_table(write("a.csv", frame.assign(kind=["a", "b"] * 15).to_csv(index=False)))) == 30
    assert read_data(write("a.csv", frame.to_csv(index=False)), target=2021).y.tolist() == COUNTS[:, 2].tolist()


def test_words_can_be_declared_data_or_a_header(write):
    assert read_table(write("a.csv", "a,b\nc,d\n"), header=False).to_numpy().tolist() == [["a", "b"], ["c", "d"]]
    assert read_table(write("a.csv", "coat\nlong\n"), header=True).to_dict("list") == {"coat": ["long"]}


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("a.csv", 'pick,mass\n"3,5",8.896\n"1,4",3.230\n', {"pick": [3.5, 1.4], "mass": [8.896, 3.23]}),
        ("a.csv", "a;b\n1,5;2.25\n2,5;3.125\n", {"a": [1.5, 2.5], "b": [2.25, 3.125]}),
        ("a.tsv", "my mass\tage\n51 kg\t44\n78 kg\t33\n", {"my mass": ["51 kg", "78 kg"], "age": [44, 33]}),
        ("a.txt", "51 kg\t197\t44\n78 kg\t176\t33\n", {"1": ["51 kg", "78 kg"], "2": [197, 176], "3": [44, 33]}),
        ("a.csv", "cat;long;3,5\ncat;long;4,5\n", {"1": ["cat"] * 2, "2": ["long"] * 2, "3": [3.5, 4.5]}),
        ("a.txt", "1 2\t\n4 5\t\n", {"1": [1, 4], "2": [2, 5]}),
        ("a.txt", '"a b" "c"\n"x y" 1\n"z w" 2\n', {"a b": ["x y", "z w"], "c": [1, 2]}),
        ("a.csv", "mass\n59,6\n70\n67,7\n", {"mass": [59.6, 70, 67.7]}),
        ("a.csv", "a,b,c\n<0.1,<5,3\n1.5,1,1\n3,4,2\n", {"a": ["<0.1", 1.5, 3], "b": ["<5", 1, 4], "c": [3, 1, 2]}),
        ("a.csv", "a,b,c\nlow,low,3\n1.5,1,1\n3,4,2\n", {"a": ["low", 1.5, 3], "b": ["low", 1, 4], "c": [3, 1, 2]}),
        ("a.csv", "w,h\ncup,6,7\ncup,7,8\ncup,6,8\n", {"1": ["cup"] * 3, "w": [6, 7, 6], "h": [7, 8, 8]}),
        ("a.csv", "w,h\ncup,6,7\njug,7,8\n", {"w": [6, 7], "h": [7, 8]}),
    ],
)
def test_separators_marks_and_headers(write, name, text, columns):
    assert read_table(write(name, text)).to_dict("list") == columns


@pytest.mark.parametrize("separator", [";", ",", "\t"])
@pytest.mark.parametrize(("small", "line"), [(85, 1), (950, 3001)])
def test_any_cell_can_put_thousands_in_doubt(write, separator, small, line):
    numbers = np.random.default_rng(0).integers(1001, 9000, 5000).tolist()
    numbers[line] = small
    path = write("a.csv", f"n{separator}y\n" + "".join(f"{n:,}".replace(",", ".") + f"{separator}a\n" for n in numbers))
    with pytest.raises(InputError, match=r"column n, the mark in .*decimal=.comma"):
        read_table(path)
    assert read_table(path, decimal="comma")["n"].tolist() == numbers


def test_one_slip_does_not_turn_fractions_into_thousands(write):
    cells = [f"{1 + n / 1000:.3f}" for n in range(1, 30)]
    assert read_table(write("a.tsv", "\ta\n".join(["x", "3,5", *cells, ""])))["x"].max() == 3.5


@pytest.mark.parametrize("separator", [",", " "])
def test_one_code_far_down_keeps_its_zeros(write, separator):
    cells = ["12345"] * 3001 + ["01234"] + ["12345"] * 2000
    text = f"n{separator}zip\n" + "".join(f"1{separator}{cell}\n" for cell in cells)
    assert read_table(write("a.txt", text))["zip"].tolist() == cells


def test_the_separator_can_be_named(write):
    path = write("a.csv", "My data\n59,6\n69,3\n")
    with pytest.raises(InputError, match="'59,6' on line 2 could be one number or several"):
        read_table(path)
    assert read_table(path, decimal="comma").to_dict("list") == {"My data": [59.6, 69.3]}
    assert read_table(path, separator="comma").to_numpy().tolist() == [[59, 6], [69, 3]]
    assert read_table(write("a.txt", "a:b\n1:2\n"), separator=":").to_dict("list") == {"a": [1], "b": [2]}
    with pytest.raises(InputError, match="separator is one sign"):
        read_table(path, separator="tabs")


def test_declared_values_are_missing_however_they_are_spelt(write):
    path = write("a.csv", "a;b;y\n-999,0;none;p\n1,5;2;-999\n2;-999;q\n")
    table = read_table(path, target="y", missing=[-999, "none"])
    assert table.fillna(0).to_dict("list") == {"a": [0, 2], "b": [0, 0], "y": ["p", "q"]}


def random_table(random):
    """Its text, its cells, and the options that say how it was written."""
    rows, separator = random.integers(3, 40), str(random.choice(list(",;\t|")))
    mark, grouped, has_header = str(random.choice([".", ","])), random.random() < 0.3, random.random() < 0.8
    columns, texts = [], []
    for kind in ["number", *random.choice(["number", "word"], random.integers(1, 5))]:
        if kind == "word":
            columns.append(random.choice(["red", "dark green", "a, b", 'the "x"', "p;q"], rows).tolist())
            texts.append(columns[-1])
            continue
        places = random.integers(4)
        columns.append(random.normal(0, 10.0 ** random.integers(5), rows).round(places).tolist())
        if len(columns) > 1:
            columns[-1][random.integers(1, rows)] = None
        marks = str.maketrans(".,", ",." if mark == "," else ".,")
        texts.append(["" if x is None else f"{x:{',' * grouped}.{places}f}".translate(marks) for x in columns[-1]])
    text, ending = io.StringIO(), str(random.choice(["\n", "\r\n"]))
    text.write(f"Survey of May{ending}{ending}" * (has_header and random.random() < 0.3))
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]).item()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([[f"size {n}" for n in "abcde"[: len(texts)]]] * has_header + list(zip(*texts, strict=True)))
    return text.getvalue(), columns, {"separator": separator, "decimal": mark, "header": has_header}


def test_random_tables_come_back_or_are_refused_with_an_option_that_settles_them(write):
    random, refused = np.random.default_rng(0), 0
    for _ in range(200):
        text, columns, options = random_table(random)
        path = write("a.csv", text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16"])))
        try:
            table = read_table(path)
        except InputError as error:
            named = {name: value for name, value in options.items() if name in str(error)}
            table, refused = read_table(path, **named), refused + 1
        assert table.astype(object).where(table.notna(), None).to_numpy().T.tolist() == columns, text
    assert refused < 30


def test_statistics_below_a_mean_are_no_data_but_a_state_or_a_name_is(write):
    rows = "".join(f"p{row},{row},{2 * row}\n" for row in range(5))
    assert len(read_table(write("a.csv", f"who,a,b\n{rows}Mean,2,4\nSD,1.6,3.2\nMax,4,8\n"))) == 5
    assert len(read_table(write("a.csv", f"who,a,b\n{rows}\nN,5,5\nSD,1.6,3.2\n"))) == 5
    assert len(read_table(write("a.csv", f"who,a,b\n{rows}SD,1.6,3.2\nMax,4,8\n"))) == 7


@pytest.mark.parametrize("target", [None, "Q3"])
def test_several_rows_of_words_under_the_header_are_no_data(write, target):
    top = "Q1,Q2,Q3\nYour age,Your height,Again?\n{QID1},{QID2},{QID3}\n"
    table = read_table(write("a.csv", top + "20,170,yes\n30,180,no\n" * 3), target=target)
    assert table.to_dict("list") == {"Q1": [20, 30] * 3, "Q2": [170, 180] * 3, "Q3": ["yes", "no"] * 3}


@pytest.mark.parametrize("top", ["", "# L = 32 T = 2.27\n"])
def test_a_comment_is_neither_a_row_nor_a_header_whatever_its_length(write, top):
    data = read_data(write("a.dat", f"{top}1 2 3\n4 5 7\n# run 2\n7 1 9\n3 8 2\n"))
    assert (data.columns, data.values.tolist()) == (None, [[1, 2, 3], [4, 5, 7], [7, 1, 9], [3, 8, 2]])


def test_fortrans_exponents(write):
    assert read_data(write("a.dat", " 0.46D+02 -1.5d-1\n 0.10D+01 2.0D+00\n")).values.tolist() == [[46, -0.15], [1, 2]]


@pytest.mark.parametrize(("ticks", "other"), [(["1,2", "1", "2,3"], "0.5"), (["1,2", "3", "1,2,3", "2,3"], "5")])
def test_ticked_choices_are_no_fractions(write, ticks, other):
    table = read_table(write("a.csv", "days,hours\n" + "".join(f'"{cell}",{other}\n' for cell in ticks)))
    assert table.days.tolist() == ticks


def test_a_table_is_the_same_in_however_many_pieces_it_is_parsed(write, monkeypatch):
    columns = {"a": [*range(9), 0.5], "b": [*"123456789", "x"], "c": [None] * 9 + ["y"], "d": [*"uvuvuvuvu", None]}
    whole = read_table(path := write("a.csv", pd.DataFrame(columns).to_csv(index=False)))
    monkeypatch.setattr("conbrio.formats.delimited.PIECE_CELLS", 1)
    monkeypatch.setattr("conbrio.formats.delimited.PIECE_ROWS", 3)
    monkeypatch.setattr("conbrio.formats.line_index.PIECE_BYTES", 7)
    pd.testing.assert_frame_equal(read_table(path), whole)
    assert whole.b.tolist() == [*range(1, 10), "x"]
