"""What the name of a column or a folder says about it."""

import re

IDS = frozenset({"id", "ids", "uid", "uuid", "guid", "idx", "qid", "pk", "rowid", "unnamed"})
ROW_NUMBERS = frozenset({"", "index", "row", "key", "no", "nr"})
CODES = frozenset({"zip", "zipcode", "postcode", "postal", "plz", "code", "fips", "phone", "sku", "isbn"})
TARGETS = frozenset({"label", "labels", "target", "targets", "class", "y", "outcome", "mask"})
ANSWERS = frozenset({"label", "labels", "target", "pred", "predicted", "prediction", "probability", "gold"})
JUDGEMENTS = frozenset(
    {"score", "judgment", "judgement", "rating", "stars", "grade", "quality", "class", "sentiment", "similarity"}
    | {"relatedness", "entailment", "confidence", "verdict", "annotation", "votes", "diagnosis"}
)
MASKS = frozenset(
    {"mask", "masks", "label", "labels", "annotation", "annotations", "ann", "gt", "truth", "groundtruth"}
    | {"seg", "segs", "segmentation", "segmentations", "trimap", "trimaps", "target", "targets", "manual"}
)
IMAGES = frozenset({"image", "images", "img", "imgs"})
_SPLITS = {
    "train": {"train", "training"},
    "validation": {"val", "valid", "validation", "dev", "trial"},
    "test": {"test", "testing"},
}


def words(name: str) -> list[str]:
    """`pairID2_new` as pair, id, new."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def says(name: str, meanings: frozenset[str]) -> bool:
    return not meanings.isdisjoint(words(name))


def is_id(name: str) -> bool:
    return says(name, IDS) or name.casefold() in ROW_NUMBERS or name.startswith("__index_level")


def split_of(name: str) -> str | None:
    """The split that a file, a folder or a cell is named after."""
    return next((split for split, spellings in _SPLITS.items() if spellings.intersection(words(name))), None)
