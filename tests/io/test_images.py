import struct
import zipfile
import zlib

import cv2
import numpy as np
import pytest
import rasterio
from PIL import Image, ImageOps

from mmaerial.errors import InputError
from mmaerial.io.files import OUTPUT_MARKER
from mmaerial.io.images import decoded_pixels, image_size, open_image, read_image
from mmaerial.io.listing import find_imagery, find_images
from mmaerial.io.progress import in_parallel
from mmaerial.structures.tiles import Tile, plan_tiles

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
RGB = cv2.resize(np.random.RandomState(0).randint(0, 256, (6, 9, 3), np.uint8), (90, 60))


def write_tiff(path, bands, **options):
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=bands.dtype, **options
    ) as file:
        file.write(bands)


@pytest.mark.parametrize("suffix", [".png", ".TIFF", ".bmp", ".JPG"])
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P"])
def test_pixel_formats_read_as_a_viewer_shows_them(tmp_path, mode, suffix):
    path = tmp_path / f"vol é 1{suffix}"
    Image.fromarray(RGB).convert(
        "CMYK" if suffix == ".JPG" and "RGB" != mode != "L" else mode
    ).save(path)
    expected = np.array(Image.open(path).convert("RGB"))[..., ::-1]
    assert np.abs(read_image(path).astype(int) - expected).mean() < (
        2 if suffix == ".JPG" else 1e-9
    )


@pytest.mark.parametrize("factor", [257, 256, 16, 1])
def test_deep_and_four_band_images(tmp_path, factor):
    deep = RGB.astype(np.uint16) * factor
    cv2.imwrite(str(tmp_path / "a.png"), deep[..., ::-1])
    write_tiff(tmp_path / "a.tif", np.dstack([deep, deep[..., 0] // 2]).transpose(2, 0, 1))
    for name in ("a.png", "a.tif"):
        np.testing.assert_array_equal(read_image(tmp_path / name), RGB[..., ::-1])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, orientation, suffix):
    path, stored = tmp_path / f"a{suffix}", Image.fromarray(RGB)
    stored.getexif()[0x0112] = orientation
    stored.save(
        path, exif=stored.getexif(), quality=98, subsampling=0
    ) if suffix == ".jpg" else stored.save(path, exif=stored.getexif())
    shown = ImageOps.exif_transpose(stored)
    assert image_size(path) == shown.size
    assert np.abs(read_image(path).astype(int) - np.array(shown)[..., ::-1]).mean() < 2


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_a_file_cut_short_is_an_error(tmp_path, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"cut{suffix}"):
        read_image(path)


def test_a_jpeg_whose_end_was_never_written_is_an_error(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", quality=95)
    data = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(data[: len(data) // 2] + bytes(50_000))
    with pytest.raises(InputError, match="cannot be read"):
        read_image(tmp_path / "a.jpg")


def test_an_oversized_image_is_refused_from_its_header(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", 60_000, 60_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match="over the limit"):
        read_image(tmp_path / "a.png")


def test_no_data_is_known_and_infrared_is_not_taken_for_it(tmp_path):
    bands = np.dstack([RGB, np.zeros_like(RGB[..., 0])]).transpose(2, 0, 1).copy()
    bands[:, :, :30] = 0
    write_tiff(tmp_path / "nodata.tif", bands[:3], nodata=0)
    write_tiff(tmp_path / "four.tif", bands)
    for name in ("nodata.tif", "four.tif"):
        with open_image(tmp_path / name) as source:
            assert [source.has_data(Tile(x, 0, 30, 60)) for x in (0, 30)] == [False, True]


@pytest.mark.parametrize("list_files", [find_images, find_imagery])
def test_a_card_is_listed_in_natural_order_without_its_litter(list_files, tmp_path):
    photos = ["100/img2.JPG", "100/img10.jpeg", "101/img1.tiff", "101/raw.DNG"]
    litter = [
        "100/img2.DNG",
        "100/._img2.JPG",
        "Thumbs.db",
        ".Trashes/a.jpg",
        "out/a.jpg",
        f"out/{OUTPUT_MARKER}",
    ]
    for name in photos + litter:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_files([tmp_path]) == [tmp_path / name for name in photos]


@pytest.mark.parametrize("tiled", [True, False])
def test_threads_read_one_tiff_side_by_side(tiled, tmp_path):
    pixels = np.random.randint(256, size=(3, 600, 700), dtype=np.uint8)
    layout = {"dtype": "uint8", "tiled": tiled, "compress": "deflate", "photometric": "rgb"}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 700, 600, 3, **layout) as file:
        file.write(pixels)
    tiles = plan_tiles(700, 600, 96, 40)
    with open_image(tmp_path / "a.tif") as source:
        read = list(in_parallel(lambda tile: source.read(tile, tile[2:]), tiles, 8))
    for tile, window in zip(tiles, read, strict=True):
        assert np.array_equal(window, pixels[::-1, *tile.slices].transpose(1, 2, 0))


@pytest.mark.parametrize("name", ["FILE0001.CHK", "export", "a.heic", "a.mp4", "a.txt"])
@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "BMP", "WEBP", "TIFF"])
def test_image_is_found_and_read_whatever_its_suffix(image_format, name, tmp_path):
    Image.fromarray(RGB).save(tmp_path / name, image_format, quality=95, compression="jpeg")
    assert find_imagery([tmp_path]) == [tmp_path / name]
    assert cv2.absdiff(read_image(tmp_path / name), RGB[..., ::-1].copy()).mean() < 6


@pytest.mark.parametrize("name", ["a.img", "a.ntf", "a.dat"])
@pytest.mark.parametrize("driver", ["HFA", "NITF", "JP2OpenJPEG", "GIF", "PNM"])
@pytest.mark.filterwarnings("ignore")
def test_unsupported_raster_is_listed_with_the_reason(driver, name, tmp_path):
    with rasterio.open(tmp_path / name, "w", driver, 90, 60, 1, dtype="uint8") as file:
        file.write(RGB[..., 0], 1)
    assert find_imagery([tmp_path]) == [tmp_path / name]
    with pytest.raises(InputError, match="not supported; convert it"):
        read_image(tmp_path / name)


def test_proxies_and_thumbnails_are_listed_only_without_their_original(tmp_path):
    video, jpeg, tiff = b"\0\0\0\x18ftypmp42", b"\xff\xd8\xff\xe0", b"II*\0"
    listed = {
        "100/DJI_1.MP4": video,
        "100/DJI_2.LRF": video,
        "101/DJI_1.LRF": video,
        "101/DJI_3.insv": video,
        "101/DJI_3.JPG": jpeg,
        "101/erased.webm": bytes(2000),
        "101/x.tmp": jpeg,
        "map.tif": tiff,
    }
    skipped = {
        "100/DJI_1.LRF": video,
        "100/DJI_1.SRT": b"1\n00:00:00,000 --> 00:00:00,033\n",
        "100/DJI_1.m4a": b"\0\0\0\x18ftypM4A ",
        "MISC/DJI_1.THM": jpeg,
        "map.tif.ovr": tiff,
        "notes.txt": b"BM 12, then G" + b"G" * 2000,
        "y.tmp": b"text",
    }
    for name, content in (listed | skipped).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert find_imagery([tmp_path]) == [tmp_path / name for name in listed]


def test_data_set_is_listed_by_suffix(tmp_path):
    for name in ("a.jpg", "a.jpg.bak"):
        Image.fromarray(RGB).save(tmp_path / name, "JPEG")
    assert find_images([tmp_path]) == [tmp_path / "a.jpg"]


def test_archive_is_listed_if_it_holds_imagery(tmp_path):
    for name, member in (("photos.zip", "100/a.JPG"), ("logs.zip", "flight.txt")):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "")
    assert find_imagery([tmp_path]) == [tmp_path / "photos.zip"]
    with pytest.raises(InputError, match="ZIP archive; extract it"):
        read_image(tmp_path / "photos.zip")


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_animation_is_not_read_as_its_first_frame(suffix, tmp_path):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(RGB).save(path, save_all=True, append_images=[Image.fromarray(~RGB)])
    with pytest.raises(InputError, match="animation of 2 frames"):
        read_image(path)


def test_renamed_dng_is_not_read_as_its_thumbnail(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.tif", tiffinfo={50706: b"\1\4\0\0"})
    with pytest.raises(InputError, match="DNG"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize(("suffix", "layout"), [(".bmp", "<ii"), (".jpg", ">HH")])
@pytest.mark.filterwarnings("error")
def test_header_of_182_megapixels_is_within_the_limit(suffix, layout, tmp_path):
    path = tmp_path / f"a{suffix}"
    Image.new("RGB", (77, 77)).save(path)
    size_fields = (struct.pack(layout, side, side) for side in (77, 13_500))
    path.write_bytes(path.read_bytes().replace(*size_fields, 1))
    assert decoded_pixels(path) == 13_500**2


@pytest.mark.parametrize(
    ("dtype", "low", "high", "suffix"),
    [
        ("uint16", 28315, 30815, ".tif"),  # hundredths of a kelvin
        ("uint16", 7000, 9000, ".png"),  # 14-bit counts
        ("int16", -1500, 1000, ".tif"),  # hundredths of a degree Celsius
        ("float32", -5.5, 30, ".tif"),
    ],
)
def test_radiometric_image_reads_as_its_8_bit_twin(dtype, low, high, suffix, tmp_path):
    twin = cv2.normalize(cv2.resize(RGB[..., 0], (320, 256)), None, 0, 255, cv2.NORM_MINMAX)
    twin[:4, :4], twin[-4:, -4:] = 0, 255
    deep = (low + twin / 255 * (high - low)).astype(dtype)
    deep[100, 100], twin[100, 100] = 32000, 255  # a hot pixel
    path = tmp_path / f"a{suffix}"
    write_tiff(path, deep[None]) if suffix == ".tif" else cv2.imwrite(str(path), deep)
    assert cv2.absdiff(read_image(path), cv2.merge([twin] * 3)).max() <= 1


def test_noise_of_an_even_temperature_is_not_amplified(tmp_path):
    deep = np.random.default_rng(0).normal(29_000, 5, (1, 60, 90)).astype(np.uint16)
    write_tiff(tmp_path / "a.tif", deep)
    assert read_image(tmp_path / "a.tif").std() < 2


@pytest.mark.parametrize(("dtype", "nodata"), [("uint16", 0), ("int16", -9999), ("f4", np.nan)])
def test_fire_and_collar_leave_the_ground_its_contrast(dtype, nodata, tmp_path):
    deep = (2800 + RGB[..., 0].astype(int)).astype(dtype)
    deep[:, :30], deep[:4, -4:] = nodata, 9000
    write_tiff(tmp_path / "a.tif", deep[None], nodata=nodata)
    assert np.ptp(read_image(tmp_path / "a.tif")[4:, 30:]) > 80
