"""TIFF and GeoTIFF files, read in windows so that their size does not matter."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Empty, LifoQueue
from threading import Lock

import cv2
import numpy as np
import rasterio
from PIL import ExifTags, Image
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from mmaerial.errors import InputError
from mmaerial.io.depth import MAX_SAMPLE_SIZE, ValueRange, convert_to_8_bit, estimate_value_range
from mmaerial.io.sources import (
    ArraySource,
    ImageSource,
    check_decodable,
    read_whole,
    resize,
    scaled_size,
    upright,
)
from mmaerial.structures.tiles import Tile

MAX_TIFF_PIXELS = 250_000**2
_CACHE_BYTES = 256 * 2**20
_LARGEST_WINDOW = 8192**2
_OPENING = Lock()
_value_ranges: dict[tuple[Path, int], ValueRange] = {}


def _open(path: Path) -> rasterio.DatasetReader:
    try:
        # A plain TIFF is welcome. `catch_warnings` is not safe in two threads at once.
        with _OPENING, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            return rasterio.open(path.absolute(), driver="GTiff")
    except RasterioError as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


@contextmanager
def open_raster(path: Path) -> Iterator[rasterio.DatasetReader]:
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES), _open(path) as raster:
        yield raster


@contextmanager
def open_tiff(path: Path) -> Iterator[ImageSource]:
    with open_raster(path) as raster, closing(TiffSource(path, raster)) as source:
        _refuse_further_pages(path, raster)
        tags = Image.Exif()
        with path.open("rb") as stream:
            # GDAL ignores the orientation tag, and so does a map's georeferencing. Cameras, which
            # set it, do not write BigTIFF.
            if stream.read(4) in (b"II*\0", b"MM\0*") and raster.crs is None:
                stream.seek(0)
                tags.load_from_fp(stream)
            if ExifTags.Base.DNGVersion in tags:  # GDAL would read its thumbnail.
                raise InputError(f"{path}: is a DNG raw file; convert it to JPEG or TIFF")
            orientation = tags.get(ExifTags.Base.Orientation, 1)
        yield source if orientation == 1 else ArraySource(upright(read_whole(source), orientation))


def _refuse_further_pages(path: Path, raster: rasterio.DatasetReader) -> None:
    """Only the first page would be searched. A much smaller one is a preview."""
    for name in raster.subdatasets[1:]:
        with rasterio.open(name) as page:
            if page.width * page.height > raster.width * raster.height / 3:
                raise InputError(f"{path}: holds several pictures; save each as a file of its own")


class TiffSource:
    detail = 1.0

    def __init__(self, path: Path, raster: rasterio.DatasetReader) -> None:
        self.path = path
        # A GDAL data set serves one thread at a time. Strips would be decoded by each, tiles not.
        self._idle: LifoQueue[rasterio.DatasetReader] = LifoQueue()
        self._idle.put(raster)
        self._is_tiled, self._nodata = raster.block_shapes[0][1] < raster.width, raster.nodata
        self.width, self.height = raster.width, raster.height
        if self.width * self.height > MAX_TIFF_PIXELS:
            raise InputError(f"{path}: over the limit of {MAX_TIFF_PIXELS:,} pixels; split it")
        if raster.dtypes[0].startswith("complex"):
            raise InputError(f"{path}: has {raster.dtypes[0]} pixels; save it with 8 or 16 bits")
        roles = list(raster.colorinterp)
        colours = [ColorInterp.blue, ColorInterp.green, ColorInterp.red]
        self.palette, self.mask_flags = None, raster.mask_flag_enums[0]
        # Writers mark the first three bands as RGB by default, so a description counts for more.
        named = [(text or "").strip().casefold() for text in raster.descriptions]
        if {colour.name for colour in colours} <= set(named):
            self.bands = [named.index(colour.name) + 1 for colour in colours]
        elif set(colours) <= set(roles):
            self.bands = [roles.index(colour) + 1 for colour in colours]
        else:
            self.bands = [3, 2, 1] if raster.count >= 3 else [1, 1, 1]
            if roles[0] == ColorInterp.palette:
                self.palette = np.array(list(raster.colormap(1).values()), np.uint8)[:, 2::-1]

    def read(self, tile: Tile, size: tuple[int, int]) -> np.ndarray:
        bands = self._bands(tile, size)
        if self.palette is not None:
            return resize(self.palette.take(bands[0], axis=0), size)
        if bands.dtype != np.uint8:
            bands = convert_to_8_bit(bands, self._get_value_range())
        return resize(cv2.merge(list(bands)), size)

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def has_data(self, tile: Tile) -> bool:
        flags = self.mask_flags
        if MaskFlags.all_valid in flags:
            return True
        with self._reading() as raster:
            if raster.read_masks(self.bands, window=Window(*tile)).any():
                return True
        # Four-band imagery often has its infrared band marked as alpha, so look at the colours.
        return MaskFlags.alpha in flags and bool(np.ptp(self._bands(tile, tile[2:]), (1, 2)).any())

    def read_mask(self, tile: Tile, size: tuple[int, int]) -> np.ndarray:
        if MaskFlags.all_valid in self.mask_flags:
            return np.ones(size[::-1], bool)
        with self._reading() as raster:
            masks = raster.read_masks(self.bands, out_shape=(3, *size[::-1]), window=Window(*tile))
        is_valid = masks.any(0)
        if MaskFlags.alpha in self.mask_flags and not is_valid.all():
            # As in `has_data`: the alpha band may be infrared. A collar is black or white.
            pixels = self.read(tile, size)
            is_valid |= (pixels.max(2) > 8) & (pixels.min(2) < 248)
        return is_valid

    def _bands(self, tile: Tile, size: tuple[int, int]) -> np.ndarray:
        shape = size if tile.width * tile.height > _LARGEST_WINDOW else tile[2:]
        with self._reading() as raster:
            check_decodable(*shape)
            return raster.read(
                self.bands,
                window=Window(*tile),
                out_shape=(3, shape[1], shape[0]),
                resampling=Resampling.average if self.palette is None else Resampling.nearest,
            )

    def _get_value_range(self) -> ValueRange:
        """Estimated once for each file, since training opens a mosaic for every sample."""
        key = self.path, self.path.stat().st_mtime_ns
        if key not in _value_ranges:
            scale = min(1, MAX_SAMPLE_SIZE / max(self.width, self.height))
            width, height = scaled_size(Tile(0, 0, self.width, self.height), scale)
            with self._reading() as raster:
                sample = raster.read(self.bands, out_shape=(3, height, width))
            _value_ranges[key] = estimate_value_range(sample.transpose(1, 2, 0), self._nodata)
        return _value_ranges[key]

    @contextmanager
    def _reading(self) -> Iterator[rasterio.DatasetReader]:
        try:
            raster = self._idle.get(block=not self._is_tiled)
        except Empty:
            raster = _open(self.path)
        try:
            yield raster
        except (RasterioError, ValueError) as error:
            raise InputError(f"{self.path}: cannot be read: {error.__cause__ or error}") from None
        finally:
            self._idle.put(raster)
