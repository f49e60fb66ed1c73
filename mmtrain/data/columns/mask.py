"""The `mask` type: a class for each pixel."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import StringConstraints

from mmtrain import limits, terminal
from mmtrain.data import metrics
from mmtrain.data.arrays import pad_stack
from mmtrain.data.classes import Classified
from mmtrain.data.columns.image import Fit
from mmtrain.data.rows import numeric_array
from mmtrain.errors import BadValue, UserError, some
from mmtrain.spec import Name, learned

Value = int | tuple[int, int] | Annotated[str, StringConstraints(pattern="^#[0-9A-Fa-f]{6}$")]
IGNORED = -1
COLOUR = 1 << 32
"""Added to 0xRRGGBB, so that a colour and a grey value are both one number, its code."""
RARE_SHARE, MOST_STRAY_SHARE, MOST_SHADES = 1e-4, 0.2, 32


def _codes(pixels: np.ndarray) -> np.ndarray:
    """A code for each pixel of (..., 1 or 3). A grey colour has the code of its grey value."""
    if pixels.shape[-1] == 1:
        return np.nan_to_num(pixels[..., 0], nan=IGNORED).astype(np.int64)
    red, green, blue = np.moveaxis(pixels[..., :3].astype(np.int64), -1, 0)
    return np.where((red == green) & (green == blue), red, COLOUR + (red << 16) + (green << 8) + blue)


def _span(value: Value) -> tuple[int, int]:
    if isinstance(value, str):
        value = int(_codes(np.array(list(bytes.fromhex(value[1:])))))
    return value if isinstance(value, tuple) else (value, value)


def _values(codes: Iterable[int]) -> dict[int, int | str]:
    """Each code as a config writes it. Among colours, a grey is a colour too."""
    if max(codes := list(codes), default=0) < COLOUR:
        return {code: code for code in codes}
    return {code: f"#{code - COLOUR if code >= COLOUR else code * 0x010101:06X}" for code in codes}


class Mask(Classified):
    """A class for each pixel of the image inputs. It follows their `size` and their augmentation."""

    dtype: ClassVar[str] = "int32"
    stored: ClassVar[bool] = True
    activation: ClassVar[str] = "softmax"
    losses: ClassVar[tuple[str, ...]] = ("cross_entropy", "dice")

    classes: dict[Name, Value] | None = None
    """Each class's value, `[low, high]` or `"#RRGGBB"`; by default those found in the training masks."""
    ignore: Value | None = None
    """A value that counts in neither the loss nor the scores."""

    size: tuple[int, int] | None = learned(None)
    fit: Fit = learned("stretch")
    by_index: bool | None = learned(None)
    """Whether colour palette files are read by index: so they are when the config names classes by number."""
    has_gaps: bool = learned(False)

    @property
    def weighted(self) -> bool:
        return self.has_gaps or super().weighted

    def _reads_indices(self) -> bool:
        given = [*(self.classes or {}).values(), *([] if self.ignore is None else [self.ignore])]
        return bool(given) and not any(isinstance(v, str) for v in given) if self.by_index is None else self.by_index

    def _read_codes(self, cell: Any) -> np.ndarray:
        from mmtrain.data.pixels import bands_last, read_mask, read_palette_indices

        pixels = read_mask(cell) if isinstance(cell, str) else bands_last(numeric_array(cell, ranks=(2, 3)), None)
        if pixels.shape[2] not in (1, 3):
            raise BadValue(f"a mask has one band or three colours, not {pixels.shape[2]} bands")
        if pixels.dtype.kind == "f" and np.nanmax(pixels % 1, initial=0) > 0:
            raise BadValue("a mask holds whole numbers, but this one has fractions. Threshold it in a `reader`")
        codes = _codes(pixels)
        if isinstance(cell, str) and self._reads_indices() and codes.max() >= COLOUR:
            indices = read_palette_indices(cell)
            return codes if indices is None else indices.reshape(codes.shape).astype(np.int64)
        return codes

    def _ids(self, codes: np.ndarray) -> np.ndarray:
        """The class of each of a few distinct codes."""
        ids = np.full(codes.shape, IGNORED, np.int16)
        for index, value in enumerate((self.classes or {}).values()):
            low, high = _span(value)
            ids[(codes >= low) & (codes <= high)] = index
        return np.where(self._is_ignored(codes), np.int16(IGNORED), ids)

    def _is_ignored(self, codes: np.ndarray) -> np.ndarray:
        low, high = (IGNORED, IGNORED) if self.ignore is None else _span(self.ignore)
        return (codes >= low) & (codes <= high)

    def parse(self, cell: Any, decimal: str) -> np.ndarray:
        """Before `learn`, the mask's codes above their counts; after it, its class ids."""
        from mmtrain.data.resize import resize

        codes = self._read_codes(cell)
        distinct, counts = np.unique(codes, return_counts=True)
        if not self.counts:
            return np.stack([distinct, counts])
        known = self._ids(distinct)
        stray = (known == IGNORED) & ~self._is_ignored(distinct)
        if counts[stray].sum() > codes.size / 2:
            found = some(_values(distinct[stray].tolist()).values())
            raise BadValue(f"most of its pixels ({found}) are in no class. List them in `classes` or `ignore`")
        ids = known[np.searchsorted(distinct, codes)]
        if self.size is None:
            return ids
        return resize(ids[:, :, None], self.size, self.fit, nearest=True, fill=IGNORED)[:, :, 0]

    def cache_key(self) -> Any:
        parsed = [self.classes, self.ignore, self.size, self.fit] if self.counts else None
        return [self.type, self._reads_indices(), parsed]

    def learn(self, values: Sequence[np.ndarray]) -> Self:
        seen: Counter[int] = Counter()
        for codes, counts in values:
            seen.update(dict(zip(codes.tolist(), counts.tolist(), strict=True)))
        counted = {code: count for code, count in sorted(seen.items()) if not self._is_ignored(np.array(code))}
        fitted = self.but(classes=self.classes or self._find_classes(counted), by_index=self._reads_indices())
        codes, counts = np.array(list(counted), np.int64), np.array(list(counted.values()))
        ids = fitted._ids(codes)
        written = _values(counted)
        self._report_strays({written[code]: counted[code] for code in codes[ids == IGNORED]}, counts.sum())
        totals = {name: int(counts[ids == index].sum()) for index, name in enumerate(fitted.classes or {})}
        has_gaps = self.ignore is not None or self.fit == "pad" or bool((ids == IGNORED).any())
        return fitted.with_counts(totals).but(shape=self.size or (None, None), has_gaps=has_gaps)

    def _find_classes(self, counts: dict[int, int]) -> dict[str, Value]:
        """Small whole numbers are all classes. Among colours and shades, a few stray pixels are none."""
        numbered = max(counts, default=0) < min(2 * len(counts) + MOST_SHADES, 255) or len(counts) <= 2
        codes = [code for code, count in counts.items() if numbered or count >= RARE_SHARE * sum(counts.values())]
        key = f"data.targets.{self.name}"
        if len(codes) < 2:
            raise UserError(
                f"{key}: the training masks hold only {some(_values(counts).values())}; they need two classes."
            )
        if len(counts) > limits.MASK_CLASSES or (not numbered and sum(code < COLOUR for code in counts) > MOST_SHADES):
            raise UserError(
                f"{key}: the masks hold {len(counts):,} values, as JPEG or smoothed masks do. Say which mean what, "
                "as in `classes: {background: [0, 127], object: [128, 255]}`."
            )
        return {str(value): value for value in _values(codes).values()}

    def _report_strays(self, strays: dict[int | str, int], pixels: int) -> None:
        listed = some((f"{value} ({count:,} pixels)" for value, count in Counter(strays).most_common()), 10)
        advice = f"To count them, list them in data.targets.{self.name}.classes."
        if sum(strays.values()) > MOST_STRAY_SHARE * pixels:
            raise UserError(f"Much of the masks of {self.name} is in no class: {listed}. {advice} Else set `ignore`.")
        if strays:
            terminal.warn(f"{self.name}: stray values in the training masks are ignored: {listed}. {advice}")

    def collate(self, encoded: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return pad_stack([mask.reshape(mask.shape[:2]) for mask in encoded], self.dtype, IGNORED)

    def weights(self, truth: np.ndarray) -> np.ndarray:
        return np.append(self.weight_by_id, np.float32(0))[truth]

    def for_loss(self, truth: np.ndarray) -> np.ndarray:
        return np.maximum(truth, 0)

    def metric_names(self) -> list[str]:
        return ["mean_iou", "dice", "accuracy"]

    def tally(self, truth: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        pairs = zip(truth, prediction.argmax(-1), truth != IGNORED, strict=True)
        return np.stack([metrics.class_counts(true[kept], claimed[kept], self.units) for true, claimed, kept in pairs])

    def score(self, tallies: np.ndarray) -> dict[str, float]:
        hits, true, claimed = tallies.sum(0)
        return {
            "mean_iou": metrics.macro_mean(hits, true + claimed - hits),
            "dice": metrics.macro_mean(2 * hits, true + claimed),
            "accuracy": float(hits.sum() / max(true.sum(), 1)),
        }

    def painted(self, ids: np.ndarray) -> np.ndarray:
        """Class ids as the training masks' values or colours. A range gives its end nearer to black or white."""
        spans = [_span(value) for value in (self.classes or {}).values()]
        codes = np.array([low if low < 255 - high else high for low, high in spans])
        if codes.max() < COLOUR:
            return codes.astype(np.uint8 if codes.max() < 256 else np.uint16)[ids]
        colours = np.where(codes[:, None] < COLOUR, codes[:, None], codes[:, None] >> np.array([16, 8, 0]) & 255)
        return colours.astype(np.uint8)[ids]
