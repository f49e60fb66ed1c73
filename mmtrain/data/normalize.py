"""Per-band normalisation, shared by the numeric inputs."""

from collections.abc import Iterable
from typing import Literal, Self

import numpy as np

from mmtrain.data.columns.base import Input
from mmtrain.spec import learned

SAMPLE_VALUES = 4096


class Normalized(Input):
    """An input that reaches the model as `(value - mean) * gain` along its last axis, with 0 where it is missing."""

    normalize: Literal["standard", "unit", "none"] = "standard"
    """`standard`: mean 0 and deviation 1 in each band; `unit`: the full range becomes 0 to 1; `none`: as read."""

    mean: list[float] = learned([])
    gain: list[float] = learned([])
    preset_id: str = learned("")
    """The pretrained weights that this input is for. Until it is measured, `mean` and `gain` are theirs."""

    @property
    def inheritable(self) -> tuple[str, ...]:  # type: ignore[override]
        return () if self.preset_id else ("mean", "gain")

    def missing(self, array: np.ndarray) -> np.ndarray | None:
        """Where `array` holds no data; None if it cannot lack any."""
        return ~np.isfinite(array) if array.dtype.kind == "f" else None

    def measure(self, arrays: Iterable[np.ndarray], most: int = SAMPLE_VALUES) -> Self:
        """A copy with the statistics of at most `most` evenly spread positions of each array."""
        samples, dtype = [], np.dtype(np.float32)
        for array in arrays:
            flat, dtype = array.reshape(-1, array.shape[-1]), array.dtype
            sample = flat[:: len(flat) // most | 1]  # An odd step does not fall in line with the columns.
            gaps = self.missing(sample)
            samples.append(sample.astype(np.float64) if gaps is None else np.where(gaps, np.nan, sample))
        bands = [band[~np.isnan(band)] for band in np.concatenate(samples, dtype=np.float64).T]
        bands = [band if band.size else np.zeros(1) for band in bands]
        if self.normalize == "standard" and self.preset_id and dtype == np.uint8 and len(bands) in (1, 3):
            colours = np.column_stack([self.mean, np.reciprocal(self.gain)])
            spans = colours.tolist() if len(bands) == 3 else [colours.mean(0).tolist()]
        elif self.normalize == "standard":
            spans = [(band.mean(), band.std() if np.ptp(band) else 0) for band in bands]
        elif self.normalize == "none":
            spans = [(0, 1)] * len(bands)
        elif dtype in (np.uint8, np.uint16):
            spans = [(0, 256**dtype.itemsize - 1)] * len(bands)
        else:
            spans = [(band.min(), np.ptp(band)) for band in bands]
        # A band that never varied in training taught the model nothing, so it stays 0 whatever comes later.
        return self.but(mean=[float(low) for low, _ in spans], gain=[1 / float(s) if s else 0.0 for _, s in spans])

    def normalized(self, array: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """`array` as float32, written to the contiguous `out` if that is given."""
        out = np.empty(array.shape, np.float32) if out is None else out
        # NumPy is slow over a last axis of a few bands, so the last two axes are read as one.
        repeats = array.shape[-2] if array.ndim > 2 else 1
        precision = np.result_type(array.dtype, np.float32)
        flat = out.reshape(-1, repeats * len(self.mean))
        with np.errstate(invalid="ignore", over="ignore"):
            np.subtract(array.reshape(flat.shape), np.tile(np.asarray(self.mean, precision), repeats), out=flat)
            flat *= np.tile(np.asarray(self.gain, np.float32), repeats)
        if (gaps := self.missing(array)) is not None:
            out[gaps] = 0
        return out
