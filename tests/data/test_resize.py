import numpy as np
import pytest

from mmtrain.data.resize import placement, resize


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32", "int64", "float16", "float32", "bool"])
@pytest.mark.parametrize("bands", [1, 3, 13, 600])
@pytest.mark.parametrize("size", [(4, 5), (20, 31), (3, 40)])
def test_resize_keeps_bands_and_dtype(dtype, bands, size):
    levels = (np.arange(bands) % 100).astype(dtype)
    resized = resize(np.full((9, 12, bands), levels), size, "stretch")
    assert (resized.shape, resized.dtype) == ((*size, bands), dtype)
    assert np.allclose(resized, levels)


def test_shrinking_averages_even_when_the_other_axis_grows():
    stripes = np.tile(np.array([0, 0, 0, 200], "uint8")[:, None, None], (16, 8, 1))
    assert np.all(resize(stripes, (4, 16), "stretch") == 50)


def test_crop_and_pad_are_centred():
    assert placement((10, 20), (4, 4), "crop") == (np.s_[0:10, 5:15], np.s_[0:4, 0:4])
    assert placement((10, 20), (4, 4), "pad") == (np.s_[0:10, 0:20], np.s_[1:3, 0:4])
    assert resize(np.ones((10, 20, 1), "int16"), (4, 4), "pad", fill=-1)[:, 0, 0].tolist() == [-1, 1, 1, -1]
    assert resize(np.ones((1, 900, 1)), (4, 4), "pad").sum() == pytest.approx(4)


@pytest.mark.parametrize("fit", ["stretch", "crop", "pad"])
@pytest.mark.parametrize("size", [(7, 9), (130, 200)])
def test_nearest_lines_up_with_smooth(fit, size):
    positions = np.dstack(np.mgrid[:50, :70]).astype("float32")
    nearest = resize(positions, size, fit, nearest=True)
    assert np.array_equal(nearest, nearest.round())
    assert np.abs(nearest - resize(positions, size, fit)).max() <= 0.55
