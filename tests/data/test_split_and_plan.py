"""Properties of splits, plans and drawn examples."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from support import data_config, prepared, whole_split

from mmtrain.data.plan import scoring_plan, share, training_plan
from mmtrain.data.split import Split

seeded = settings(derandomize=True, deadline=None, max_examples=60)
labels = st.lists(st.integers(0, 5), min_size=20, max_size=200).map(np.array)


@seeded
@given(labels, st.integers(0, 99))
def test_a_split_is_stratified_and_trains_on_every_class(classes, seed):
    assigned = Split(seed=seed).assign(classes, np.arange(len(classes)))
    assert set(assigned) == {0, 1, 2}
    assert set(classes[assigned == 0]) == set(classes)
    assert abs((assigned == 2).sum() - 0.15 * len(classes)) <= 0.5
    for each in set(classes):
        assert abs(((classes == each) & (assigned == 2)).sum() - 0.15 * (classes == each).sum()) <= 2


@seeded
@given(labels, st.integers(2, 5), st.integers(1, 3))
def test_folds_validate_each_row_once_and_keep_groups_whole(classes, folds, size):
    groups = np.arange(len(classes)) // size
    found = np.array([Split(folds=folds, fold=fold).assign(classes, groups) for fold in range(folds)])
    is_test = found[0] == 2
    assert ((found == 2) == is_test).all()
    assert ((found == 1).sum(0) == ~is_test).all()
    assert all(len(set(assigned[groups == group])) == 1 for assigned in found for group in set(groups))


@seeded
@given(st.integers(1, 400), st.integers(1, 40), st.integers(1, 5), st.booleans())
def test_a_plan_covers_each_example_once_for_any_worker_count(count, size, workers, bucketed):
    lengths = np.random.default_rng(count).integers(0, 30, count) if bucketed else None
    plan = training_plan(count, size, lengths, np.random.default_rng(0))
    assert len(plan) == -(-count // size) and all(0 < len(batch) <= size for batch in plan)
    shares = [share(batch, worker, workers) for batch in plan for worker in range(workers)]
    assert sorted(np.concatenate(shares)) == list(range(count))
    assert sorted(np.concatenate(scoring_plan(count, size, lengths, 100))) == list(range(count))


def test_vocabulary_and_statistics_come_from_training_rows(project):
    rows = [{"text": f"common only{n}", "x": n, "y": n % 2} for n in range(40)]
    data = prepared(data_config({"text": {"type": "text", "min_count": 1}, "x": "number"}, {"y": "category"}), rows)
    columns, training = data.preprocessing.model.inputs, data.rows("train")
    assert set(columns["text"].tokenizer.get_vocab()) == {"[PAD]", "[UNK]", "common", *(f"only{n}" for n in training)}
    assert columns["x"].mean == [training.mean()]


def test_the_runs_seed_shuffles_but_does_not_move_the_split(project):
    rows = [{"x": n, "y": n % 2} for n in range(80)]
    first, second = (prepared(data_config({"x": "number"}, {"y": "category"}, seed=seed), rows) for seed in (0, 1))
    np.testing.assert_array_equal(first.assigned, second.assigned)
    plans = [
        first.batches("train", 8, seed).plan(epoch)[0].tolist() for seed, epoch in [(0, 0), (0, 1), (1, 0), (0, 0)]
    ]
    assert plans[0] == plans[3] and len({tuple(plan) for plan in plans}) == 3


def test_drawn_pairs_are_balanced_fresh_and_within_their_split(project):
    rows = [{"name": f"item {n}", "y": n % 15} for n in range(75)]
    data = prepared(data_config({"name": "text"}, {"y": "category"}, data={"examples": "pairs"}), rows)
    seen = []
    for split in ("train", "validation", "test"):
        batch = whole_split(data, split)
        a, b = batch.rows.T
        assert set(batch.inputs) == {"name_a", "name_b"} and (a != b).all()
        np.testing.assert_array_equal(batch.targets["same"], a % 15 == b % 15)
        assert batch.targets["same"].mean() == 0.5
        seen += list(set(batch.rows.ravel() % 15))
    assert sorted(seen) == list(range(15))
    assert (whole_split(data, epoch=0).rows != whole_split(data, epoch=1).rows).any()
