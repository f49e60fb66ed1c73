import csv
import datetime
import json
import subprocess
import sys

import openpyxl
import pytest
from pydantic import ValidationError

from mmtrain import limits
from mmtrain.data.sources.table import Table
from mmtrain.errors import UserError

CLEAN = {"text": ["good day", "bad"], "n": ["1", "2"]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return table(tmp_path / name, **options)

    return read


def table(path, **options):
    return Table(type="table", path=path, **options).read()


@pytest.mark.parametrize(
    ("path", "count", "width"),
    [
        ("mrpc/msr_paraphrase_train.txt", 4076, 5),
        ("mrpc/msr_paraphrase_test.txt", 1725, 5),
        ("sick/SICK_train.txt", 4500, 5),
        ("sick/SICK_test_annotated.txt", 4927, 5),
    ],
)
def test_real_files_with_literal_quotes_or_none(shared, path, count, width):
    rows = table(shared / path)
    assert (len(rows), len(rows.columns), rows.faults) == (count, width, {})
    lines = (shared / path).read_text("utf-8-sig").rstrip("\n").split("\n")
    assert ["\t".join(row) for row in [rows.columns, *zip(*rows.columns.values(), strict=True)]] == lines


def test_qqp_has_csv_quoting_and_tabs(shared):
    rows = table(shared / "qqp/quora-dev.csv")
    assert (len(rows), rows.faults) == (20_214, {})
    assert [index for index, label in enumerate(rows.columns["is_duplicate"]) if not label] == [2575, 14_220]
    with (shared / "qqp/quora-dev.csv").open(encoding="utf-8", newline="") as file:
        assert rows.columns["sentence1"] == [record["sentence1"] for record in csv.DictReader(file, delimiter="\t")]


def test_houses_needs_only_a_header(shared):
    path = next((shared / "houses").rglob("HousesInfo.txt"))
    rows = table(path, header=["bedrooms", "bathrooms", "area", "zip", "price"])
    assert (len(rows), rows.faults, max(map(int, rows.columns["price"]))) == (535, {}, 5_858_000)
    with pytest.raises(UserError, match="data.source.header"):
        table(path)


def test_csv_spectrum(shared):
    paths = list((shared / "formats/csv_spectrum/csvs").iterdir())
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_bytes())
        assert table(path).columns == {key: [record[key] for record in expected] for key in expected[0]}, path.name


@pytest.mark.parametrize(
    "content",
    [
        "\ufefftext,n\r\ngood day,1\r\nbad,2",
        "text,n\rgood day,1\rbad,2\r",
        "text\tn\ngood day\t1\nbad\t2\n",
        "text|n\ngood day|1\nbad|2\n",
        "sep=;\ntext;n\ngood day;1\nbad;2\n",
        'text   n\n"good day"  1 \n  bad 2\n',
        'text, n\n"good day", 1\nbad, 2\n',
        " text ,n \ngood day,1\nbad,2\n",
        "\n\ntext,n\n\ngood day,1\n,\n  \nbad,2\n\n",
        "text,n,,\ngood day,1,,\nbad,2\n",
        "text,n\ngood day,1,\nbad,2,\n",
        "My export\ntext,n\ngood day,1\nbad,2\n",
        "My export,\n,\ntext,n\ngood day,1\nbad,2\n",
        "Report, March 2024\n\ntext;n\ngood day;1\nbad;2\n",
        "One\nTwo\nThree\nFour\ntext,n\ngood day,1\nbad,2\n",
        "# made by a script\ntext\tn\ngood day\t1\nbad\t2\n",
    ],
)
def test_layouts_give_the_clean_table(read, content):
    rows = read(content)
    assert (rows.columns, rows.faults, rows.decimal) == (CLEAN, {}, "")


def test_names_of_column_groups_are_not_the_header(read):
    assert list(read(",Review,,Shop\nid,text,stars,city\n1,good,5,Rome\n").columns) == ["id", "text", "stars", "city"]
    assert list(read(",a,b\nx,y,z\n1,2,3\n").columns) == ["", "a", "b"]


def test_cells_stay_as_typed(read):
    cells = ["007", "NA", "nan", "None", "no", " padded ", "=1+1", "a\u2028b\x0cc", "nul\0", 'say "hi"', "x" * 200_000]
    assert read("text,n\n" + "".join(f"{cell},1\n" for cell in cells)).columns["text"] == cells


@pytest.mark.parametrize(
    "lines",
    [
        ["text", "Hello, world", "plain", "a, b, c"],
        ["text", "one", "two", "a,b"],
        ["text", "one two", "three four"],
        ["full name", "Ann Lee", "Bo Wu"],
        ["my text", "it is 5", "so; what", "yes"],
        ["price", "1,5", "2,25"],
        ["image", "photo 1.jpg", "photo 2.jpg"],
    ],
)
def test_one_column(read, lines):
    rows = read("\n".join(lines))
    assert (rows.columns, rows.faults) == ({lines[0]: lines[1:]}, {})


@pytest.mark.parametrize(
    ("content", "mark"),
    [
        ("a;b\n1,5;2,25\n3,5;4,0\n", ","),
        ("kg, net;cm, tall\n1,5;2,25\n3,5;4,0\n", ","),
        ('a,b\n"1,5",x\n2,y\n', ","),
        ("a\tb\n1.234,5\tx\n", ","),
        ("a;b\n1,234;x\n", ","),
        ("a;b\n1.5;x, y\n", "."),
        ('a,b\n"1,234",x\n', ""),
        ('a,b\n"1,234",x\n"2,500,000",y\n', "."),
        ("a;b\n1.200;x\n950;y\n", ".,"),
        ("a\tb\n1,2\t0.5\n", "."),
    ],
)
def test_decimal_mark(read, content, mark):
    rows = read(content)
    assert (len(rows.columns), rows.faults, rows.decimal) == (2, {}, mark)
    assert read(content, decimal=".").decimal == "."


def test_places_are_true_lines_and_ragged_rows_stay(read, tmp_path):
    rows = read('Title\n\na,b\n"x\ny",1\n\nshort\np,2,extra\nq,3\nr,4\n')
    assert (list(rows.places), rows.base) == ([4, 7, 8, 9, 10], tmp_path)
    assert rows.columns["a"] == ["x\ny", "short", "p", "q", "r"]
    assert rows.faults == {
        1: "the row has 1 field, but the header has 2",
        2: "the row has 3 fields, but the header has 2",
    }


def test_a_short_header_is_not_taken_for_a_title(read):
    rows = read("a,b\n1,x,2,y\n3,x,4,y\n")
    assert (list(rows.columns), list(rows.faults)) == (["a", "b"], [0, 1])


def test_totals_and_repeated_headers_are_faults(read):
    assert list(read("id,x,label\n1,2,a\nid,x,label\n2,3,b\nTotal,5,\n").faults) == [1, 3]
    assert read("word,n\nmean,1\ntotal,2\n").faults == {}


def test_a_broken_quote_takes_no_other_row(read):
    rows = read('text,n\n"a, b",1\n"open,2\nplain,3\n"c, d",4\n')
    assert (rows.columns["n"], rows.columns["text"][3], list(rows.faults)) == (["1", "2", "3", "4"], "c, d", [1])


def test_a_given_header_ignores_further_fields(read):
    rows = read("good day,1,more\nbad,2\n", header=["text", "n"])
    assert (rows.columns, rows.faults) == (CLEAN, {})
    assert read("text,n\ngood day,1\nbad,2\n", header=["text", "n"]).columns == CLEAN
    assert read("1,5;2,5\n", header=["a", "b"]).columns == {"a": ["1,5"], "b": ["2,5"]}


@pytest.mark.parametrize(
    ("content", "option", "value", "expected"),
    [
        ('a\tb\n"x\t1\ny"\t2\n', "quoting", False, {"a": ['"x', 'y"'], "b": ["1", "2"]}),
        ('a\tb\n"x\t1\ny"\t2\n', "quoting", True, {"a": ["x\t1\ny"], "b": ["2"]}),
        ("a,b;c\nx,y;z\n", "delimiter", ";", {"a,b": ["x,y"], "c": ["z"]}),
        ("a b\nx y\n", "delimiter", "space", {"a": ["x"], "b": ["y"]}),
        ("text\nHi, you\nOh, no\n", "delimiter", "none", {"text": ["Hi, you", "Oh, no"]}),
        ("a,b\ncafé,1\n".encode("cp1252"), "encoding", "cp1252", {"a": ["café"], "b": ["1"]}),
        ("a,b\nx,1\n".encode("utf-16-le"), "encoding", "utf-16-le", {"a": ["x"], "b": ["1"]}),
        ("x,x\na,b\n1,2\n", "skip_rows", 1, {"a": ["1"], "b": ["2"]}),
    ],
)
def test_doubt_names_the_option_that_settles_it(read, content, option, value, expected):
    with pytest.raises(UserError, match=f"t.txt.*data.source.{option}"):
        read(content, "t.txt")
    assert read(content, "t.txt", **{option: value}).columns == expected


def test_json_keeps_types(read):
    records = [{"a": 1, "b": [1.5, None]}, {"a": "x\u2028y", "c": True}]
    lines = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    for name in "t.json", "t.jsonl":
        for content in json.dumps(records, indent=1), lines:
            assert read(content, name).columns == {"a": [1, "x\u2028y"], "b": [[1.5, None], None], "c": [None, True]}
    assert len(read(json.dumps({"version": 1, "data": records}), "t.json")) == 2


def test_bad_json_lines_stay(read):
    rows = read('{"a": 1}\n\n{"a": \n[2]\n{"a": 3}\n', "t.jsonl")
    assert (rows.columns, rows.places, list(rows.faults)) == ({"a": [1, None, None, 3]}, [1, 3, 4, 5], [1, 2])


def test_xlsx(tmp_path):
    book, day = openpyxl.Workbook(), datetime.datetime(2024, 1, 2)
    sheet = book.create_sheet("2024")
    for row in ["Title"], [], ["id", 2020, "day"], ["007", 1.5, day], [], ["b", 2]:
        sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    for rows in table(path), table(path, sheet=2024, skip_rows=2):
        assert rows.columns == {"id": ["007", "b"], "2020": [1.5, 2], "day": [day, None]}
        assert (rows.place(1), rows.faults) == (f"{path}, row 6", {})
    with pytest.raises(UserError, match="data.source.sheet.*'2024'"):
        table(path, sheet="2025")


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet", "xlsx", "xls"])
@pytest.mark.parametrize("content", [b"", b"{\xff\0\0"])
def test_unreadable_files_are_named(read, suffix, content):
    with pytest.raises(UserError, match=f"t.{suffix}"):
        read(content, f"t.{suffix}")


def test_a_missing_file_suggests_its_neighbour(read, tmp_path):
    read("a\n1\n", "train.csv")
    with pytest.raises(UserError, match="Did you mean 'train.csv'"):
        table(tmp_path / "trian.csv")


@pytest.mark.parametrize(("name", "content"), [("t.csv", "a,b,c\n1,2,3"), ("t.jsonl", '{"a":1,"b":2,"c":3}')])
def test_column_limit(read, monkeypatch, name, content):
    monkeypatch.setattr(limits, "TABLE_COLUMNS", 2)
    with pytest.raises(UserError, match="3 columns, and the limit is 2"):
        read(content, name)


@pytest.mark.parametrize("options", [{"delimiter": "::"}, {"header": ["a", "a"]}, {"skip_rows": -1}])
def test_bad_options(options):
    with pytest.raises(ValidationError):
        Table(type="table", path="t.csv", **options)


def test_imports_are_lazy():
    script = "import sys, mmtrain.data.sources.table; assert not {'pyarrow', 'openpyxl', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
