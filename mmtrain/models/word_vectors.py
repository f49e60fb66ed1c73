"""Word vectors from a GloVe or fastText text file, which is read a line at a time."""

import itertools
import os
from collections.abc import Iterator, Mapping

import numpy as np

from mmtrain.errors import UserError


def _problem(path: str, message: str) -> UserError:
    return UserError(f"model.towers: the vectors in {path}: {message}")


def _lines(path: str) -> Iterator[tuple[int, str]]:
    """The lines that hold a vector, with their numbers. fastText's first line has only the count and the width."""
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig", errors="replace", newline="\n") as file:
            for number, line in enumerate(file, 1):
                is_header = number == 1 and len(fields := line.split()) == 2 and all(map(str.isdigit, fields))
                if line.strip() and not is_header:
                    yield number, line.rstrip()
    except OSError as error:
        raise _problem(path, f"{error.strerror}.") from None


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def vector_width(path: str) -> int:
    """The fewest numbers that one of the first lines ends with, as a word such as `route 66` may end in one too."""
    starts = [line.split(" ") for _, line in itertools.islice(_lines(path), 20)]
    widths = [len(list(itertools.takewhile(_is_number, reversed(fields[1:])))) for fields in starts]
    if not min(widths, default=0):
        raise _problem(
            path, "each line must be a word and its numbers. Unpack the file, or use the .vec, not the .bin."
        )
    return min(widths)


def _entries(path: str, width: int) -> Iterator[tuple[int, str, str]]:
    """Each line's number, word and vector, the last still as text."""
    for number, line in _lines(path):
        if (spaces := line.count(" ") - width) < 0:
            raise _problem(path, f"line {number} has fewer than {width} numbers. Is the file cut short?")
        *word, vector = line.split(" ", spaces + 1)
        yield number, " ".join(word), vector


def first_words(path: str, width: int, count: int) -> list[str]:
    """Both formats list the commonest words first."""
    return [word for _, word, _ in itertools.islice(_entries(path, width), count)]


def read_vectors(path: str, width: int, ids: Mapping[str, int], lowercase: bool) -> dict[int, np.ndarray]:
    """The vectors of those of `ids` that the file has. With `lowercase`, `Paris` serves if it has no `paris`."""
    exact: dict[int, np.ndarray] = {}
    folded: dict[int, np.ndarray] = {}
    for number, word, vector in _entries(path, width):
        found, token = (exact, word) if word in ids or not lowercase else (folded, word.lower())
        if token in ids and ids[token] not in found:
            found[ids[token]] = _parsed(vector, path, number)
    return folded | exact


def _parsed(text: str, path: str, number: int) -> np.ndarray:
    try:
        return np.asarray_chkfinite(text.split(" "), np.float32)
    except ValueError:
        raise _problem(path, f"line {number} has something that is not a finite number.") from None
