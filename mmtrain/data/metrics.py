"""The arithmetic of the scores. It runs each epoch and for each bootstrap draw, where scikit-learn's checks on its
arguments would cost more than the sums; the tests hold the two equal."""

import numpy as np


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1, ties sharing their mean."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[places]


def pearson(a: np.ndarray, b: np.ndarray) -> float:
    """The correlation, or 0 if either side is constant."""
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0


def roc_auc(positive: np.ndarray, scores: np.ndarray) -> float:
    """The area under the ROC curve, or 0.5 if only one class occurs."""
    ones, zeros = int(positive.sum()), int((~positive).sum())
    return float((ranks(scores)[positive].sum() - ones * (ones + 1) / 2) / (ones * zeros)) if ones and zeros else 0.5


def macro_mean(numerators: np.ndarray, denominators: np.ndarray) -> float:
    """The mean of a ratio over the classes that occur, in the truth or in the predictions."""
    occur = denominators > 0
    return float(np.mean(numerators[occur] / denominators[occur])) if occur.any() else 0.0


def class_counts(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """For each class: how often it is predicted rightly, how often it is true, how often it is predicted."""
    return np.stack([np.bincount(ids, minlength=classes) for ids in (truth[truth == predicted], truth, predicted)])
