"""Find a search's photos again, also after they and its results were moved."""

from collections.abc import Iterator
from pathlib import Path

from mmaerial.errors import InputError
from mmaerial.io.files import file_sha256
from mmaerial.review.layout import path_parts
from mmaerial.structures.records import ImageRecord


def find_original(image: ImageRecord, folder: Path | None, photos: Path | None = None) -> Path:
    """The file with the content that was searched, never merely one of the same name.

    Args:
        folder: The output folder. Photos that moved with it lie in or near it.
        photos: Where the user says that they are.
    """
    for path in _candidates(image, folder, photos):
        if path.is_file() and file_sha256(path) == image.sha256:
            return path
    cause = "has changed since it was searched" if Path(image.path).exists() else "is not there"
    raise InputError(f"{image.path}: {cause}; name the folder that now holds it with --photos")


def _candidates(image: ImageRecord, folder: Path | None, photos: Path | None) -> Iterator[Path]:
    yield Path(image.path)
    parts = path_parts(image.path)
    near = [] if folder is None else [folder, *folder.resolve().parents]
    for root in filter(None, [photos, *near]):
        for start in reversed(range(1, len(parts))):
            yield root.joinpath(*parts[start:])
