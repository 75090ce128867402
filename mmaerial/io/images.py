"""The one image reader: upright, 8-bit, three channels in OpenCV's BGR order."""

import io
import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from mmaerial.errors import InputError
from mmaerial.io.depth import convert_to_8_bit, estimate_value_range
from mmaerial.io.files import PathLike
from mmaerial.io.formats import FileFormat, identify_format
from mmaerial.io.sources import (
    MAX_DECODED_PIXELS,
    ArraySource,
    ImageSource,
    check_decodable,
    read_whole,
    upright,
)

# Pillow applies its limit while it reads a header, and its default is below ours.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_DECODED_PIXELS)

_FORMAT_ERRORS: dict[FileFormat | None, str] = {
    FileFormat.VIDEO: "it is a video, not a picture",
    FileFormat.UNSUPPORTED: "this format is not supported; convert it to JPEG, TIFF or MP4",
    FileFormat.ARCHIVE: "it is a ZIP archive; extract it",
    FileFormat.INCOMPLETE: "it was not copied whole",
}
# By the first two bytes. `Image.open` would apply that limit to a TIFF too.
_HEADER_READERS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"\x89P": PngImagePlugin.PngImageFile,
    b"II": TiffImagePlugin.TiffImageFile,
    b"MM": TiffImagePlugin.TiffImageFile,
}


@contextmanager
def open_image(
    path: PathLike, scale: float = 1.0, longest: int | None = None
) -> Iterator[ImageSource]:
    """Open an image that will be read at no more than `scale`, or `longest` px along its length."""
    path = Path(path)
    file_format = identify_format(path)
    if reason := _FORMAT_ERRORS.get(file_format):
        raise InputError(f"{path}: {reason}")
    try:
        is_windowed = file_format is FileFormat.TIFF
        source = None if is_windowed else _decode(path.read_bytes(), scale, longest)
    except (OSError, ValueError, SyntaxError, cv2.error, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {cause}") from None
    if source is not None:
        yield source
        return
    from mmaerial.io.tiff import open_tiff  # GDAL is slow to load

    with open_tiff(path) as tiff:
        yield tiff


def is_tiff(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in (b"II*\0", b"II+\0", b"MM\0*", b"MM\0+")


def read_image(path: PathLike, scale: float = 1.0) -> np.ndarray:
    with open_image(path, scale) as source:
        return read_whole(source, scale)


def image_size(path: PathLike) -> tuple[int, int]:
    """Upright width and height."""
    with open_image(path, 1 / 8) as source:
        return source.width, source.height


def decoded_pixels(path: Path) -> int:
    """How many are in memory while it is open. None of a TIFF, which is read in windows."""
    unreadable = OSError, ValueError, SyntaxError, Image.DecompressionBombError
    with suppress(*unreadable), path.open("rb") as stream:
        return 0 if is_tiff(path) else math.prod(read_header(stream).size)
    return 0


def read_header(stream: BinaryIO) -> Image.Image:
    """Size and metadata, without decoding."""
    opener = _HEADER_READERS.get(stream.read(2), Image.open)
    stream.seek(0)
    try:
        return opener(stream)
    except Image.UnidentifiedImageError:
        raise ValueError("it is not an image") from None


def read_exif(header: Image.Image) -> Image.Exif:
    """Empty if it is damaged: viewers show such a picture too."""
    try:
        # The base class reads only what the header holds; PNG's own method decodes the image first.
        return Image.Image.getexif(header)
    except SyntaxError, struct.error:
        return Image.Exif()


def _decode_jpeg(data: bytes, **size: int) -> np.ndarray:
    """Strictly, since other decoders fill a damaged part with grey and call it a picture."""
    try:
        return simplejpeg.decode_jpeg(data, "BGR", strict=True, **size)
    except ValueError as error:
        # Some cameras pad a whole picture before its end marker.
        if "extraneous bytes before marker 0xd9" not in str(error):
            raise
        return simplejpeg.decode_jpeg(data, "BGR", strict=False, **size)


def _decode(data: bytes, scale: float, longest: int | None) -> ArraySource:
    header = read_header(io.BytesIO(data))
    width, height = header.size
    check_decodable(width, height)
    if (frame_count := getattr(header, "n_frames", 1)) > 1:
        raise ValueError(f"it is an animation of {frame_count} frames; convert it to MP4")
    orientation = read_exif(header).get(ExifTags.Base.Orientation, 1)
    if header.format == "JPEG":
        # libjpeg can skip detail while decoding, at the cost of rounding the size up.
        scale = min(scale, longest / max(width, height)) if longest else scale
        factor = max(f for f in (1, 2, 4, 8) if f == 1 or f * scale <= 1)
        pixels = _decode_jpeg(data, min_width=-(-width // factor), min_height=-(-height // factor))
    else:
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        if pixels is None:
            raise ValueError("the file is damaged or cut short")
        if pixels.dtype != np.uint8:
            pixels = convert_to_8_bit(pixels, estimate_value_range(pixels))
    size = (height, width) if orientation in (5, 6, 7, 8) else (width, height)
    return ArraySource(upright(pixels, orientation), size)
