"""List the imagery in directories: a card's by content, a data set's by suffix."""

from collections.abc import Callable, Iterable
from pathlib import Path

from mmaerial.errors import InputError
from mmaerial.io.files import PathLike, natural_key, walk_files
from mmaerial.io.formats import (
    IMAGE_SUFFIXES,
    INCOMPLETE_SUFFIXES,
    RAW_SUFFIXES,
    UNSUPPORTED_SUFFIXES,
    VIDEO_SUFFIXES,
    FileFormat,
    identify_format,
)

_DATASET_SUFFIXES = IMAGE_SUFFIXES | UNSUPPORTED_SUFFIXES | VIDEO_SUFFIXES
# Files that cameras and GDAL write in addition to an original.
_ALTERNATE_SUFFIXES = RAW_SUFFIXES | {".heic", ".heif", ".hif"}
_PROXY_SUFFIXES = {".lrf", ".lrv"}
_THUMBNAIL_SUFFIXES = {".thm", ".scr"}
_OVERVIEW_SUFFIXES = {".ovr", ".msk", ".aux", ".rrd"}


def is_video(path: Path) -> bool:
    return identify_format(path) is FileFormat.VIDEO


def find_imagery(inputs: Iterable[PathLike]) -> list[Path]:
    """List the files in `inputs`, and all imagery at any depth in its directories, by content.

    Imagery that cannot be decoded is included, so that it is reported as not searched.
    """
    return _expand_directories(inputs, _select_by_content)


def find_images(inputs: Iterable[PathLike]) -> list[Path]:
    """Like `find_imagery`, but by suffix. It opens no file, which suits large data sets."""
    return _expand_directories(inputs, _select_by_suffix)


def _expand_directories(
    inputs: Iterable[PathLike], select: Callable[[list[Path]], list[Path]]
) -> list[Path]:
    paths: list[Path] = []
    for path in map(Path, inputs):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        paths += sorted(select([*walk_files(path)]), key=natural_key) if path.is_dir() else [path]
    return list(dict.fromkeys(paths))


def _select_by_suffix(files: list[Path]) -> list[Path]:
    image_stems = {path.with_suffix("") for path in files if path.suffix.lower() in IMAGE_SUFFIXES}

    def is_selected(path: Path) -> bool:
        suffix = path.suffix.lower()
        if suffix in INCOMPLETE_SUFFIXES:
            return Path(path.stem).suffix.lower() in _DATASET_SUFFIXES
        if suffix in UNSUPPORTED_SUFFIXES:
            return path.with_suffix("") not in image_stems
        return suffix in _DATASET_SUFFIXES

    return list(filter(is_selected, files))


def _select_by_content(files: list[Path]) -> list[Path]:
    # Opening a FIFO would block. A dangling link is kept, to be reported.
    formats = {
        path: file_format
        for path in files
        if (path.is_file() or not path.exists()) and (file_format := identify_format(path))
    }
    derived = _ALTERNATE_SUFFIXES | _PROXY_SUFFIXES | _THUMBNAIL_SUFFIXES | _OVERVIEW_SUFFIXES
    originals = [path for path in formats if path.suffix.lower() not in derived]
    stems = {path.with_suffix("") for path in originals}
    names = {stem.name for stem in stems}
    image_stems, video_stems = (
        {path.with_suffix("") for path in originals if formats[path] in kinds}
        for kinds in ((FileFormat.IMAGE, FileFormat.TIFF), (FileFormat.VIDEO,))
    )

    def has_original(path: Path) -> bool:
        suffix, stem = path.suffix.lower(), path.with_suffix("")
        if suffix in _ALTERNATE_SUFFIXES:
            return stem in image_stems
        if suffix in _PROXY_SUFFIXES:
            return stem in video_stems
        if suffix in _THUMBNAIL_SUFFIXES:  # DJI keeps them in another directory.
            return stem.name in names
        return suffix in _OVERVIEW_SUFFIXES and (stem in formats or stem in stems)

    return [path for path in formats if not has_original(path)]
