import json
import random

import numpy as np
import openpyxl
import pytest

from mmtrain.data.sources.table import Table
from mmtrain.data.write import check_writable, write_table
from mmtrain.errors import UserError

FLAT, TYPED = [".csv", ".tsv"], [".json", ".jsonl", ".parquet", ".xlsx"]
PIECES = ["a", "é", "漢", "007", "1,5", "NA", "=", " ", ",", ";", "|", "\t", '"', "'", "\n", "\\", "#", "\u2028"]


def round_trip(columns, path):
    write_table(columns, path)
    rows = Table(type="table", path=path).read()
    assert rows.faults == {}
    return rows.columns


def random_table(rng, pieces, typed):
    def text():
        return "".join(rng.choices(pieces, k=rng.randrange(4)) + ["x"] + rng.choices(pieces, k=rng.randrange(3)))

    kinds = [text, text, rng.random, lambda: rng.randrange(-99, 99)] if typed else [text]
    count, columns = rng.randint(1, 5), {}
    for index in range(rng.randint(1, 4)):
        kind = rng.choice(kinds)
        columns[f"c{text() * rng.randrange(2)}{index}"] = [kind() for _ in range(count)]
    return columns


@pytest.mark.parametrize("suffix", FLAT + TYPED)
def test_a_table_written_and_read_again_is_the_same(tmp_path, suffix):
    rng = random.Random(0)
    for _ in range(300 if suffix in FLAT else 25):
        pieces = rng.sample(PIECES + ["\r", "\r\n"] * (suffix != ".xlsx"), 4)
        columns = random_table(rng, pieces, suffix in TYPED)
        assert round_trip(columns, tmp_path / f"t{suffix}") == columns


@pytest.mark.parametrize("suffix", FLAT + TYPED)
def test_floats_keep_every_digit_and_lists_survive(tmp_path, suffix):
    numbers = [0.1 + 0.2, 1e-300, np.float32(0.1)]
    lists = [[1.0, 2.5], np.array([0.5]), []]
    back = round_trip({"x": numbers, "v": lists, "gap": [None, float("nan"), 1.5]}, tmp_path / "new" / f"t{suffix}")
    assert list(map(float, back["x"])) == list(map(float, numbers))
    assert [json.loads(cell) if isinstance(cell, str) else cell for cell in back["v"]] == [[1.0, 2.5], [0.5], []]
    assert back["gap"][:2] == (["", ""] if suffix in FLAT else [None, None])


def test_texts_of_many_lines_come_back(tmp_path):
    columns = {"text": ["a; b; c\n" * 300, "short"], "n": ["1", "2"]}
    assert round_trip(columns, tmp_path / "t.csv") == columns


def test_formulas_stay_text(tmp_path):
    write_table({"=a": ["=1+1", "#N/A"], "b": [1, 2]}, tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=a", "s"), ("=1+1", "s"), ("#N/A", "s")]
    write_table({"a": ["=1+1"], "b": [1]}, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b"a,b\n=1+1,1\n"


def test_mixed_parquet_columns_become_text(tmp_path):
    assert round_trip({"a": [1, "x", None]}, tmp_path / "t.parquet") == {"a": ["1", "x", None]}


def test_a_refused_table_leaves_the_old_file(tmp_path):
    (path := tmp_path / "t.xlsx").write_text("old")
    with pytest.raises(UserError, match="Write .csv or .parquet"):
        write_table({"a": ["x" * 40_000]}, path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("name", ["t.doc", "t", "folder.csv", "file/t.csv"])
def test_bad_paths_are_refused_early(tmp_path, name):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="Cannot write a table"):
        check_writable(tmp_path / name)
