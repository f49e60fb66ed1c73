import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from mmtrain import limits
from mmtrain.data.pixels import bands_last, image_size, read_image, read_mask, read_palette_indices
from mmtrain.errors import BadValue


def noise(*shape, dtype="uint8", top=255):
    return np.random.default_rng(0).integers(0, top, shape).astype(dtype)


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def difference(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(float) - other)


def test_pngsuite_matches_opencv_on_white(shared):
    paths = sorted((shared / "formats/pngsuite").glob("*.png"))
    assert len(paths) == 44
    for path in paths:
        stored = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        white = np.iinfo(stored.dtype).max
        expected = stored[..., :3][..., ::-1].astype(float)
        if stored.shape[2] == 4:
            expected = white - (white - expected) * stored[..., 3:] / white
        if path.stem[-4:-2] in ("0g", "4a"):
            expected = expected[..., :1]
        if b"tRNS" in (data := path.read_bytes()) and path.stem[-4:-2] == "0g":  # OpenCV ignores it for grey.
            key = int.from_bytes(data.split(b"tRNS")[1][:2]) * white // (2 ** int(path.stem[-2:]) - 1)
            expected[expected == key] = white
        image = read_image(path)
        assert image.dtype == (np.uint16 if path.stem.endswith("16") else np.uint8), path.name
        assert difference(image, expected).max() <= 0.51, path.name


@pytest.mark.parametrize("orientation", range(2, 9))
def test_real_files_are_turned_upright(shared, orientation):
    folder = shared / "formats/exif"
    photo, scan = folder / f"hopper_orientation_{orientation}.jpg", folder / f"g4_orientation_{orientation}.tif"
    assert difference(read_image(photo), read_image(folder / "hopper.jpg")).mean() < 5
    assert difference(read_image(scan), read_image(folder / "g4_orientation_1.tif")).mean() < 1
    assert image_size(scan) == read_image(scan).shape[:2] == (88, 590)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_orientation_matches_pillow(tmp_path, orientation, suffix):
    path, image = tmp_path / f"a.{suffix}", Image.fromarray(noise(5, 7, 3))
    image.save(path, exif=exif(orientation), lossless=True)
    image.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image))
    assert np.array_equal(read_image(path), expected) and np.array_equal(read_mask(path), expected)
    assert image_size(path) == expected.shape[:2]


def test_cmyk_jpeg_and_16_bit_tiffs_match_opencv(shared):
    cmyk = shared / "formats/jpeg/pil_sample_cmyk.jpg"
    assert difference(read_image(cmyk), cv2.imread(str(cmyk))[..., ::-1]).max() <= 3
    for path in (shared / "formats/tiff").iterdir():
        image = read_image(path)
        assert image.dtype == np.uint16
        assert np.array_equal(image, np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))[..., ::-1])


def test_eurosat_keeps_every_band(shared):
    tiles = np.stack([read_image(path) for path in (shared / "eurosat_ms").rglob("*.tif")])
    assert (tiles.shape, tiles.dtype, tiles.min(), tiles.max()) == ((80, 64, 64, 13), np.uint16, 1, 15_689)
    assert tiles.mean(axis=(0, 1, 2))[[9, 12]] == pytest.approx([12, 2609], abs=1)


def test_dubai_masks_give_colours_whatever_their_palette(shared):
    known = {0x3C1098, 0x8429F6, 0x6EC1E4, 0xFEDD3A, 0xE2A929, 0x9B9B9B, 0}
    for path in (shared / "dubai_aerial").rglob("*.png"):
        assert set(np.unique(read_mask(path) @ [1 << 16, 1 << 8, 1])) <= known
        assert (read_palette_indices(path) is not None) == ("Tile 2" in path.parts)


@pytest.mark.filterwarnings("ignore:.*stored as RGB:DeprecationWarning")
@pytest.mark.parametrize("bands", [2, 4, 13])
@pytest.mark.parametrize("dtype", ["uint16", ">i2", "float32"])
@pytest.mark.parametrize(
    ("first", "options"),
    [
        (False, {}),
        (True, {"photometric": "minisblack"}),
        (True, {"photometric": "minisblack", "metadata": None}),
        (False, {"photometric": "minisblack", "planarconfig": "contig", "compression": "lzw", "bigtiff": True}),
        (True, {"photometric": "minisblack", "planarconfig": "separate", "compression": "zstd", "tile": (16, 16)}),
    ],
)
def test_tiff_layouts(tmp_path, bands, dtype, first, options):
    path, pixels = tmp_path / "a.tif", noise(20, 30, bands, dtype=dtype, top=9000)
    tifffile.imwrite(path, np.moveaxis(pixels, -1, 0) if first else pixels, **options)
    image = read_image(path)
    assert np.array_equal(image, pixels) and image.dtype == pixels.dtype.newbyteorder("=")
    assert image_size(path) == (20, 30)


def test_tiff_pages_are_bands_and_thumbnails_are_not(tmp_path):
    pixels = noise(20, 30, 2)
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for page in pixels[..., 0], pixels[..., 1], pixels[::4, ::4, 0]:
            tiff.write(page)
    assert np.array_equal(read_image(tmp_path / "a.tif"), pixels)


@pytest.mark.parametrize(
    ("extra", "expected"),
    [("unspecified", [0, 51, 0, 51]), ("unassalpha", [204, 214, 204]), ("assocalpha", [204, 255, 204])],
)
def test_fourth_tiff_band_is_alpha_only_if_declared(tmp_path, extra, expected):
    tifffile.imwrite(
        tmp_path / "a.tif", np.full((6, 6, 4), [0, 51, 0, 51], "uint8"), photometric="rgb", extrasamples=[extra]
    )
    assert read_image(tmp_path / "a.tif")[0, 0].tolist() == expected


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [("tif", mode) for mode in ("1", "P", "CMYK", "YCbCr")] + [("gif", "P"), ("bmp", "P"), ("png", "1"), ("pgm", "L")],
)
def test_modes_give_grey_or_rgb_whatever_the_name(tmp_path, suffix, mode):
    image = Image.fromarray(noise(9, 12, 3)).convert(mode)
    image.save(tmp_path / f"a.{suffix}", **({"compression": "tiff_lzw"} if mode == "YCbCr" else {}))
    expected = np.atleast_3d(image.convert("L" if mode in "1L" else "RGB"))
    assert difference(read_image((tmp_path / f"a.{suffix}").rename(tmp_path / "a.jpg")), expected).max() <= 2


def test_16_bit_pgm(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 2 1 65535\n\x01\x02\xff\xff")
    image = read_image(tmp_path / "a.pgm")
    assert (image.dtype, image.ravel().tolist()) == (np.uint16, [258, 65535])


def test_16_bit_colour_ppm(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 1 1 65535\n\x01\x02\x00\x03\xff\xff")
    assert read_image(tmp_path / "a.ppm").tolist() == [[[258, 3, 65535]]]


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_an_infrared_band_that_the_writer_called_alpha_is_kept(tmp_path, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (16, 16, 4), dtype, endpoint=True)
    pixels[0, :, 3] = np.iinfo(dtype).max
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=["unassalpha"])
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), pixels)


def test_masks_are_never_composited(tmp_path):
    image = Image.frombytes("P", (2, 1), b"\0\1")
    image.putpalette([1, 2, 3, 4, 5, 6])
    image.save(path := tmp_path / "a.png", transparency=0)
    assert read_image(path).tolist() == [[[255, 255, 255], [4, 5, 6]]]
    assert read_mask(path).tolist() == [[[1, 2, 3], [4, 5, 6]]]
    assert read_palette_indices(path).tolist() == [[[0], [1]]]


def test_npy(tmp_path):
    np.save(path := tmp_path / "a.npy", pixels := noise(3, 8, 9, dtype=">f4"))
    assert np.array_equal(read_image(path), pixels.transpose(1, 2, 0)) and read_image(path).dtype == np.float32
    assert (image_size(path), read_image(path, "last").shape) == ((8, 9), (3, 8, 9))
    for bad in np.array([[{}]]), np.zeros(4), np.zeros((0, 4)):
        np.save(path, bad)
        with pytest.raises(BadValue, match="a.npy"):
            read_image(path)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [((5, 6), (5, 6, 1)), ((13, 64, 64), (64, 64, 13)), ((1, 90, 3), (1, 90, 3)), ((30, 40, 32), (30, 40, 32))],
)
def test_bands_last(shape, expected):
    assert bands_last(np.zeros(shape), None).shape == expected


def test_large_jpeg_is_decoded_small_but_not_too_small_in_threads(tmp_path):
    Image.fromarray(noise(400, 800, 3)).save(path := tmp_path / "a.jpg", exif=exif(6))
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(lambda _: read_image(path, at_least=(200, 60)), range(16)))
    assert images[0].shape == (200, 100, 3) and all(np.array_equal(image, images[0]) for image in images)


@pytest.mark.parametrize("kind", ["jpeg", "png", "png16", "gif", "webp", "bmp", "tiff", "pages", "tiles", "npy"])
@pytest.mark.parametrize("share", [0, 0.002, 0.3, 0.6, 0.9])
def test_truncated_files_are_named(tmp_path, capfd, kind, share):
    writers = {
        "png16": lambda file: file.write(cv2.imencode(".png", noise(64, 64, 3, dtype="uint16"))[1]),
        "pages": lambda file: tifffile.imwrite(file, noise(5, 64, 64), compression="zlib", metadata=None),
        "tiles": lambda file: tifffile.imwrite(file, noise(64, 64), tile=(16, 16)),
        "npy": lambda file: np.save(file, noise(64, 64)),
    }
    writers.get(kind, lambda file: Image.fromarray(noise(64, 64, 3)).save(file, kind))(file := io.BytesIO())
    (tmp_path / "cut").write_bytes(file.getvalue()[: int(len(file.getvalue()) * share)])
    with pytest.raises(BadValue, match="cut cannot be read"):
        read_image(tmp_path / "cut", at_least=(8, 8))
    assert capfd.readouterr().err == ""


def test_missing_files_and_folders_are_named(tmp_path):
    for path in tmp_path / "gone.png", tmp_path:
        with pytest.raises(BadValue, match=path.name):
            read_image(path)


@pytest.mark.parametrize("suffix", ["png", "tif", "npy"])
def test_huge_images_are_refused_from_the_header(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"a.{suffix}"
    np.save(path, noise(64, 64)) if suffix == "npy" else Image.fromarray(noise(64, 64)).save(path)
    path.write_bytes(path.read_bytes()[:1000])
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 4000)
    with pytest.raises(BadValue, match="64 x 64, past the limit"):
        read_image(path)


def test_imports_are_lazy_and_damaged_metadata_is_quiet(tmp_path):
    Image.fromarray(noise(8, 8, 3)).save(tmp_path / "a.jpg", exif=exif(1).tobytes()[:-9])
    script = (
        "import sys, mmtrain.data.pixels as pixels, mmtrain.data.resize\n"
        "assert not {'PIL', 'cv2', 'tifffile'} & set(sys.modules)\n"
        "pixels.read_image(sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "a.jpg"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
