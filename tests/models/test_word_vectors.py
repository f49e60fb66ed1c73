"""GloVe and fastText files in the BiLSTM's embedding."""

import numpy as np
import pytest
from support import mmtrain, read_csv, refused, write

from mmtrain import load
from mmtrain.errors import UserError
from mmtrain.models.word_vectors import read_vectors, vector_width

GLOVE = "route 66 1 1 1\n. . . 2 2 2\nParis 3 3 3\nDog 4 4 4\ndog 5 5 -5e-1\n7 6 6 6\nno\u00a0break\u2028 7 7 7\n"
FASTTEXT = "\ufeff7 3\n" + GLOVE.replace("\n", " \r\n")


@pytest.mark.parametrize("text", [GLOVE, FASTTEXT], ids=["glove", "fasttext"])
def test_both_formats_with_odd_words(tmp_path, text):
    path = str(write(tmp_path / "vectors.txt", text))
    assert vector_width(path) == 3
    ids = {word: at for at, word in enumerate(["route", ".", "paris", "dog", "7", ". . .", "no"])}
    found = {at: vector.tolist() for at, vector in read_vectors(path, 3, ids, lowercase=True).items()}
    assert found == {2: [3, 3, 3], 3: [5, 5, -0.5], 4: [6, 6, 6], 5: [2, 2, 2]}
    assert 2 not in read_vectors(path, 3, ids, lowercase=False)


@pytest.mark.parametrize("line", ["dog 1 2", "dog 1 2 x", "dog 1 2 nan"])
def test_a_damaged_line_is_named(tmp_path, line):
    with pytest.raises(UserError, match="line 2"):
        read_vectors(str(write(tmp_path / "vectors.txt", f"cat 1 2 3\n{line}\n")), 3, {"dog": 2}, lowercase=True)


def test_a_missing_or_binary_file_is_refused(project):
    (project / "vectors.bin").write_bytes(np.random.default_rng(0).bytes(2000))
    assert "not the .bin" in refused("data=text_pairs", "model.towers.text.vectors=vectors.bin")
    assert "No such file" in refused("data=text_pairs", "model.towers.text.vectors=none.txt")


def test_a_run_knows_words_that_only_the_file_has_and_outlives_the_file(project):
    vectors = np.random.default_rng(0).normal(0, 0.2, (220, 6)) + np.resize([[1], [-1]], (220, 1))
    write("vectors.txt", "".join(f"w{at} {' '.join(map(str, vector))}\n" for at, vector in enumerate(vectors)))
    for name, words in ("train", range(200)), ("new", range(200, 220)):
        write(f"{name}.csv", "text,label\n" + "".join(f"so w{at},{at % 2}\n" for at in words))
    write(
        "conf/data/words.yaml",
        "source: {type: table, path: train.csv}\ninputs: {text: {type: text}}\ntargets: {label: {type: category}}",
    )
    mmtrain("data=words", "model.towers.text.vectors=vectors.txt", "train.epochs=5", "hydra.run.dir=run")
    (project / "vectors.txt").unlink()
    mmtrain("resume", "run", "train.epochs=6")
    mmtrain("predict", "run", "new.csv", "--out", "out.csv")
    assert all(row["predicted_label"] == row["label"] for row in read_csv("out.csv"))
    run = load("run")
    (table,) = run.model.layers[1].embedding.get_weights()
    assert table[run.columns["text"].tokenizer.token_to_id("w219")] == pytest.approx(vectors[219])
