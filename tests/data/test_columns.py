"""The contract of every column type, and the faults of each."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from support import data_config, prepared, whole_split, write

from mmtrain import UserError, limits
from mmtrain.data.columns.base import Input, Target
from mmtrain.errors import BadValue

rng = np.random.default_rng(0)
CELLS = {
    "text": ["Élan ПРИВЕТ 你好 😀\u2028x", "", "?!", "élan привет 好"] * 2,
    "number": ["1.5", "-3", "1e3", 7],
    "category": ["007", "NA", 1, "1.0"],
    "multilabel": ["a;b", ["b", "c"], "", "['a']"],
    "image": [rng.integers(0, 60000, (9, 8, 5), np.uint16) for _ in range(4)],
    "array": [rng.random((3 + n, 2)) for n in range(4)],
    "mask": [rng.choice([0, 255], (9, 8)).astype(np.uint8) for _ in range(4)],
}


def fitted(family, cells, **options):
    column = family.model_validate(options).but(name="x")
    return column.learn([column.parse(cell, ".") for cell in cells])


def batch(column, cells):
    encoded = column.encode([column.parse(cell, ".") for cell in cells])
    return column.collate(encoded if column.stored else encoded[np.arange(len(cells))])


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in (Input, Target) for name in family.built_in()]
)
def test_fit_encode_save_load_and_encode_the_same(family, name):
    column = fitted(family, CELLS[name], type=name)
    before = batch(column, CELLS[name])
    again = family.restore(json.loads(json.dumps(column.saved(), allow_nan=False)))
    np.testing.assert_array_equal(batch(again, CELLS[name]), before)
    assert before.dtype == column.dtype and np.isfinite(before).all() and np.ptp(before) > 0
    assert all(want in (None, got) for want, got in zip(again.shape, before.shape[1:], strict=True))


@pytest.mark.parametrize("tokens", ["words", "characters", "subwords"])
def test_text_is_lowered_and_split_in_any_script(tokens):
    column = fitted(Input, ["Élan ПРИВЕТ 你好吗 [PAD]"] * 3, type="text", tokens=tokens)
    upper, lower, decomposed, chinese, pad = batch(
        column, ["ÉLAN ПРИВЕТ", "élan привет", "e\u0301lan привет", "好你", "[PAD]"]
    )
    assert upper.tolist() == lower.tolist() == decomposed.tolist() and 1 not in upper
    assert (chinese > 1).sum() == 2
    assert pad[0] > 1


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.text("ab É\u0301Σ好.\t\u2028", max_size=20), min_size=1),
    st.sampled_from(["words", "subwords"]),
    st.booleans(),
)
def test_encoding_word_by_word_is_the_tokenizers_own(texts, tokens, spell):
    column = Input.model_validate({"type": "text", "tokens": tokens, "max_length": 6}).but(spell_unknown=spell)
    column = column.learn([*texts[::2], "a b"] * 2)
    assert [row[row > 0].tolist() for row in batch(column, texts)] == [column.tokenizer.encode(t).ids for t in texts]


def test_cutting_text_short_is_counted_aloud(capsys):
    column = fitted(Input, ["a b c d e"] * 2, type="text", max_length=3)
    assert batch(column, ["a b c d", "a b", "a b c d"]).shape == (3, 3)
    assert "2 of 3 rows" in capsys.readouterr().err


def test_labels_stay_as_typed_but_one_number_is_one_class():
    column = fitted(Target, ["007", "7", "NA", "nan", "None", "no", "1", "1.0", 1.0, "10", "2"], type="category")
    assert column.classes == ["1", "2", "007", "7", "10", "NA", "None", "nan", "no"]


def test_missing_constant_and_unseen_values():
    assert batch(fitted(Input, ["1", "3", ""], type="number"), ["", "n/a", "3"]).ravel().tolist() == [0, 0, 1]
    assert batch(fitted(Input, ["0.1"] * 7, type="number"), ["0.1", "1e9"]).ravel().tolist() == [0, 0]
    assert batch(fitted(Input, ["a", "b"], type="category"), ["b", "z", ""]).tolist() == [2, 0, 0]


def test_large_numbers_keep_their_differences():
    stamps = [1_700_000_000 + second for second in range(4)]
    assert len(set(batch(fitted(Input, stamps, type="number"), stamps).ravel())) == 4


@pytest.mark.parametrize(
    ("cell", "decimal"),
    [
        ("1,5", "."),
        ("1.5", ","),
        ("1,234", ""),
        ("1.234", ".,"),
        ("12,34,5", "."),
        ("inf", "."),
        ("12 kg", "."),
        ("$5", "."),
    ],
)
def test_a_doubtful_number_is_a_bad_value(cell, decimal):
    with pytest.raises(BadValue):
        Input.model_validate("number").parse(cell, decimal)


def test_bands_are_normalised_apart_and_gaps_are_filled():
    images = [rng.normal([10, 5000, 0], [1, 900, 0], (16, 16, 3)).astype(np.float32) for _ in range(8)]
    images[0][:4], images[1][:4] = np.nan, -9999
    found = batch(fitted(Input, images, type="image", nodata=-9999), images)
    assert not found[:2, :4].any()
    np.testing.assert_allclose(found[2:].mean((0, 1, 2)), 0, atol=0.1)
    np.testing.assert_allclose(found[2:].std((0, 1, 2)), [1, 1, 0], atol=0.1)


def test_resizing_does_not_blend_no_data_into_pixels():
    image = np.full((16, 16), 100, np.int16)
    image[:, :7] = -9999
    column = fitted(Input, [image], type="image", nodata=-9999, size=[5, 5], normalize="none")
    assert set(batch(column, [image]).round().ravel()) == {0, 100}


def test_eight_and_sixteen_bits_meet_on_one_scale():
    images = [np.full((4, 4), 255, np.uint8), np.full((4, 4, 3), 65535, np.uint16)]
    np.testing.assert_allclose(batch(fitted(Input, images, type="image", normalize="unit"), images), 1)


def test_metrics_equal_scikit_learns():
    truth, scores = rng.integers(0, 2, 200), rng.random(200).round(1)
    column = fitted(Target, [0, 1], type="category")
    found = column.score(column.tally(truth, np.column_stack([1 - scores, scores])))
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, scores))
    truth, chances = rng.integers(0, 3, 200), rng.dirichlet([1, 1, 1, 1, 1e-9], 200)
    column = fitted(Target, range(5), type="category")
    assert column.score(column.tally(truth, chances)) == pytest.approx(
        {
            "accuracy": np.mean(truth == chances.argmax(1)),
            "macro_f1": metrics.f1_score(truth, chances.argmax(1), average="macro"),
        }
    )
    true, guessed = rng.integers(0, 9, 200), rng.integers(0, 9, 200)
    column = fitted(Target, true, type="number")
    assert column.score(column.tally(true[:, None], guessed[:, None])) == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(true, guessed),
            "rmse": metrics.root_mean_squared_error(true, guessed),
            "pearson": stats.pearsonr(true, guessed)[0],
            "spearman": stats.spearmanr(true, guessed)[0],
        }
    )
    true, guessed = rng.random((2, 50, 3))
    column = fitted(Target, ["a;b;c"], type="multilabel")
    assert column.score(column.tally(true, guessed))["macro_f1"] == pytest.approx(
        metrics.f1_score(true > 0.5, guessed > 0.5, average="macro")
    )


def test_decimal_commas_give_the_clean_files_numbers(project):
    write("a.csv", "x,y\n" + "".join(f"{n}.5,{n % 2}\n" for n in range(20)))
    write("b.csv", "\ufeff X ;Y\r\n" + "".join(f"{n},5;{n % 2},0\r\n" for n in range(20)))
    a, b = (prepared(data_config({"x": "number"}, {"y": "category"}), name) for name in ("a.csv", "b.csv"))
    assert a.preprocessing.saved() == b.preprocessing.saved()
    np.testing.assert_array_equal(whole_split(a).inputs["x"], whole_split(b).inputs["x"])


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "\u00a0,", "'."])
def test_thousands_as_spreadsheets_save_them_give_the_clean_files_numbers(project, marks):
    numbers = [950, 1200, -12500.25, 2_500_000, 0.5] * 4
    texts = [f"{number:,}".translate(str.maketrans(",.", marks)) for number in numbers]
    write("a.csv", "x,y\n" + "".join(f'"{text}",{n % 2}\n' for n, text in enumerate(texts)))
    assert prepared(data_config({"x": "number"}, {"y": "category"}), "a.csv").loader.values["x"] == numbers


def test_the_limits_on_text_and_classes():
    with pytest.raises(BadValue, match="limit"):
        Input.model_validate("text").parse("a" * (limits.TEXT_CHARACTERS + 1), ".")
    with pytest.raises(UserError, match="limit"):
        fitted(Target, range(limits.CLASSES + 1), type="category")
