import bz2
import gzip
import lzma
import zipfile

import pyarrow as pa
import pytest

from foldwise.config import limits
from foldwise.data.reading import ReadOptions, read_like, read_table
from foldwise.errors import InputError

CLEAN = "size,town,y\n1.5,Oslo,1\n2.5,Rome,0\n3.5,Oslo,1\n"
VALUES = {"size": [1.5, 2.5, 3.5], "town": ["Oslo", "Rome", "Oslo"], "y": [1, 0, 1]}
FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "padding": CLEAN.replace(",", " ,\u00a0 ").replace("Rome", "Rome\0"),
    "padded quotes": CLEAN.replace("Oslo", ' "Oslo" '),
    "single quotes": CLEAN.replace("Oslo", "'Oslo'").replace("Rome", "'Rome'"),
    "quotes and tabs": CLEAN.replace("Oslo", '"Oslo"').replace(",", "\t"),
    "empty rows": CLEAN.replace("0\n", "0\n\n  \n,,\n") + ",,\n\n",
    "empty columns": "," + CLEAN.replace("\n", ",,\n,")[:-1],
    "stray separators": CLEAN.replace(",", ";").replace("\n", ";;,,,\n", 2) + ";;;;,,\n",
    "title": "Sales by town\n\n" + CLEAN,
    "title and semicolons": "Sales\n" + CLEAN.replace(",", ";"),
    "title with another separator": "Sales; 2020\n\n" + CLEAN,
    "long title": "a\nb\nc\nd\ne\n" + CLEAN,
    "export details": "Exported,2024-01-01\nBy,me\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "Input,,Output\n" + CLEAN,
    "units": CLEAN.replace("y\n", "y\n(m),,(0/1)\n"),
    "totals": CLEAN + "Total,,2\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form):
    assert read(FORMS[form]).frame.to_dict("list") == VALUES


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("tabs", "separated by tabs"),
        ("empty rows", "5 empty rows"),
        ("empty columns", "3 empty columns"),
        ("export details", "2 title rows"),
        ("units", "units"),
        ("totals", "totals on line 5"),
    ],
)
def test_skipped_content_is_noted(read, form, note):
    assert note in " ".join(read(FORMS[form]).notes)


def test_a_category_called_total_keeps_its_last_row(read):
    assert len(read("firm,x\nTotal,1\nShell,2\nBP,3\nTotal,4\n").frame) == 4


@pytest.mark.parametrize(
    ("ending", "pack"),
    [
        ("gz", gzip.compress),
        ("BZ2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda content: pa.compress(content, "zstd", asbytes=True)),
    ],
)
def test_compressed_text(read, refusal, ending, pack):
    assert read(pack(CLEAN.encode()), f"t.csv.{ending}").frame.to_dict("list") == VALUES
    assert "cannot be read" in refusal(pack(CLEAN.encode())[:-12], f"t.csv.{ending}")


def test_a_zip_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    assert read_table(tmp_path / "t.zip").frame.to_dict("list") == VALUES
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("notes.txt", "")
    with pytest.raises(InputError, match=r"notes\.txt"):
        read_table(tmp_path / "t.zip")


def test_file_names_are_literal(read, write):
    write("other\n1\n", "a1.csv")
    for name in ("a*.csv", "a?.csv", "a[1].csv", "l'été.CSV"):
        assert read(CLEAN, name).frame.to_dict("list") == VALUES


@pytest.mark.parametrize(("mark", "separator"), [("   ", "whitespace"), (" \t", "whitespace"), (":", ":")])
def test_an_undetected_separator_is_suggested(read, refusal, mark, separator):
    text = CLEAN.replace(",", mark)
    if "\t" not in mark:
        assert f"data.separator={separator} " in refusal(text)
    assert read(text, separator=separator).frame.to_dict("list") == VALUES


def test_decimal_commas_are_not_taken_for_separators(read, refusal):
    body = "1,5;2,5;3,5\n4,5;5,5;6,5\n"
    assert read("a;b;c\n" + body, decimal=",").frame["c"].tolist() == [3.5, 6.5]
    assert "'data.separator=;'" in refusal(body, decimal=",")
    assert "data.separator=whitespace" in refusal("a b c\n" + body.replace(";", " "), decimal=",")


def test_quotes_show_the_separator_when_two_fit(read):
    table = read('"Oslo"\t0,5\n"Rome"\t1,5\n', decimal=",")
    assert table.frame.to_dict("list") == {"0": ["Oslo", "Rome"], "1": [0.5, 1.5]}


def test_a_comma_in_the_title_does_not_decide_the_separator(read):
    table = read("Sales, 2020\na;b\n1,5;x\n2,5;y\n3,5;z\n", decimal=",")
    assert table.frame.to_dict("list") == {"a": [1.5, 2.5, 3.5], "b": ["x", "y", "z"]}


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ('a,b\n"x, y",1\n"say ""hi""",2\n"two\r\nlines",3\n', ["x, y", 'say "hi"', "two\nlines"]),
        ('a,b\n5" disk,1\n3" disk,2\n', ['5" disk', '3" disk']),
        ('a,b\n"say \\"hi\\" now",1\n"x",2\n', ['say "hi" now', "x"]),
        ('a\tb\n"Hi" he said\t1\n"open\t2\n', ['"Hi" he said', '"open']),
        ("a,b\n'90s,1\nrock,2\nkids',3\n", ["'90s", "rock", "kids'"]),
    ],
)
def test_quotes(read, text, cells):
    assert read(text).frame["a"].tolist() == cells


@pytest.mark.parametrize("separator", ",;\t")
def test_a_document_longer_than_the_sniffed_sample(read, separator):
    document = "\n".join(["one line of many"] * 150)
    text = f"text{separator}y\n" + f'"{document}"{separator}1\n' * 2
    assert read(text).frame["text"].tolist() == [document] * 2


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_suggested(read, refusal, encoding):
    content = ("a,b\nx,1\n" if encoding == "utf-16-le" else "a,b\né,1\n").encode(encoding)
    assert f"data.encoding={encoding} " in refusal(content)
    assert read(content, encoding=encoding).frame["a"][0] == content.decode(encoding)[4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n", "no data rows"),
        ("a,b,a\n1,2,3\n", "'a' is repeated (columns 1, 3)"),
        ("a;b\n1;2\n3;4;5\n6;7\n", "Line 3 has 3 fields where the header has 2: '5'"),
        ("a,b,c\n1,2,3\n\n4,5\n", "Line 4 has 2 fields where the header has 3"),
        ('a,b\nx,1\n"y,2\nz,3\n"w",4\n', "On line 3, a quotation mark is not closed"),
        ('a,b\n"two\nlines",1\n\nx,2\ny,oops\n', "On line 6, column 'b' has 'oops'"),
    ],
)
def test_errors_name_the_cause(refusal, text, message):
    assert "table.csv: " in refusal(text)
    assert message in refusal(text)


def test_too_many_columns_are_refused(refusal):
    row = ",".join(["1"] * (limits.COLUMNS + 1))
    assert "20,001 columns is past the limit" in refusal(f"{row}\n{row}\n")


def test_no_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    "option",
    [
        {"separator": "||"},
        {"decimal": ";"},
        {"encoding": "hex"},
        {"header": 0},
        {"dates": "dmy"},
        {"dates": "%Q"},
    ],
)
def test_a_bad_setting_is_named(refusal, option):
    assert f"data.{next(iter(option))}" in refusal(CLEAN, **option)


def as_r_writes(separator, quote='"', names="123"):
    rows = [[f"{quote}{name}{quote}" for name in VALUES]]
    for name, size, town, y in zip(names, *VALUES.values(), strict=True):
        rows.append([f"{quote}{name}{quote}", str(size), f"{quote}{town}{quote}", str(y)])
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("names", ["123", ["Mazda RX4", "Fiat 128", "Valiant"]])
@pytest.mark.parametrize(
    ("separator", "quote"), [(" ", '"'), (",", '"'), (";", '"'), ("\t", '"'), ("\t", "")]
)
def test_the_row_names_of_r_are_no_column(read, write, separator, quote, names):
    text = as_r_writes(separator, quote, names)
    table = read(text)
    assert table.frame.to_dict("list") == VALUES and "row names" in " ".join(table.notes)
    again = read_like(write(text), table.columns, ReadOptions(), had_header=True, file_columns=list(VALUES))
    assert again.frame.to_dict("list") == VALUES


def test_r_escapes_quotes_with_a_backslash(read):
    assert read('"a" "y"\n"1" "a 5\\" disk" 1\n"2" NA 0\n').frame["a"][0] == 'a 5" disk'


@pytest.mark.parametrize(
    "text", ["id,price\n1,2,5\n2,3,5\n", as_r_writes("\t", names="112"), "a;y\n0.5;1;2\n1.5;2;3\n"]
)
def test_another_extra_field_is_not_taken_for_row_names(refusal, text):
    assert "name the first column if it holds row names" in refusal(text, names=["y", "price"])


@pytest.mark.parametrize(
    ("header", "names"), [("a\tb c\td", ["a", "b", "c", "d"]), ("a\tb b\tc\td", ["a", "b b", "c", "d"])]
)
@pytest.mark.parametrize("separator", [None, "whitespace"])
def test_a_header_with_tabs_above_rows_with_spaces(read, header, names, separator):
    table = read(f'{header}\n1.0   2   3.\t"x y"\n4.5   5   6.\t"z"\n', names=["a"], separator=separator)
    assert table.frame.to_dict("list") == dict(
        zip(names, [[1, 4.5], [2, 5], [3, 6], ["x y", "z"]], strict=True)
    )


def test_spaces_are_suggested_even_if_the_header_does_not_fit_them(refusal):
    text = 'a\tb c\td\n1.0   2   3.   4\t"x y"\n2.0   3   4.   5\t"z"\n'
    assert "data.separator=whitespace" in refusal(text, names=["a"])


def test_r_writes_one_column(read):
    assert read('"a"\n"1" 1.5\n"2" 2.5\n', names=["a"]).frame.to_dict("list") == {"a": [1.5, 2.5]}
