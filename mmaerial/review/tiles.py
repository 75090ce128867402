"""Any part of a photo at any resolution, cut from the original as the detector read it."""

from contextlib import suppress
from pathlib import Path
from threading import Lock

from mmaerial.errors import InputError
from mmaerial.io.files import write_file
from mmaerial.io.images import open_image, read_image
from mmaerial.io.progress import in_parallel, progress_bar
from mmaerial.io.sources import ArraySource
from mmaerial.review.boxes import photo_id
from mmaerial.review.derived import (
    list_recorded_images,
    record_image_checksums,
    remove_damaged_images,
)
from mmaerial.review.layout import Layout, views_folder
from mmaerial.review.originals import find_original
from mmaerial.review.pictures import (
    OVERVIEW,
    THUMBNAIL,
    annotated,
    cut_tile,
    encode,
    make_thumbnail,
    write_views,
)
from mmaerial.structures.records import ImageRecord

_KEPT_BYTES = 400 * 2**20


class TileCutter:
    def __init__(self, folder: Path, photos: Path | None) -> None:
        self.folder, self.photos = folder, photos
        self._decoded: dict[str, ArraySource] = {}  # the least recently used first
        self._lock = Lock()  # A page asks for many tiles at once, and one decoding serves all.

    def cut(self, image: ImageRecord, level: int, column: int, row: int) -> bytes | None:
        """Raises InputError if the original is gone or has changed."""
        with self._lock:
            source = self._decoded.pop(photo_id(image), None)
            if source is None:
                with open_image(find_original(image, self.folder, self.photos)) as opened:
                    if not isinstance(opened, ArraySource):  # It is read in windows.
                        return cut_tile(opened, level, column, row)
                    source = opened
            while sum(kept.pixels.nbytes for kept in self._decoded.values()) > _KEPT_BYTES:
                del self._decoded[next(iter(self._decoded))]
            self._decoded[photo_id(image)] = source
        return cut_tile(source, level, column, row)


def draw_missing_views(images: list[ImageRecord], layout: Layout, photos: Path | None) -> None:
    """Rebuild missing or damaged previews from the original, or else from another preview."""
    searched = {views_folder(image): image for image in images if image.error is None}
    jobs = []
    for name, image in searched.items():
        views = layout.folder / name
        if (damaged := remove_damaged_images(views)) or not (views / OVERVIEW).exists():
            jobs.append((image, damaged))
    if jobs:
        with progress_bar(True) as bar:
            done = in_parallel(lambda job: _rebuild_views(*job, layout, photos), jobs)
            list(bar.track(done, len(jobs), description="Drawing"))


def _rebuild_views(
    image: ImageRecord, damaged: list[Path], layout: Layout, photos: Path | None
) -> None:
    views = layout.folder / views_folder(image)
    copies = [path for path in list_recorded_images(views) if path.parent != views]
    try:
        with open_image(find_original(image, layout.folder, photos)) as source:
            write_views(views, source, image.detections)
    except InputError, OSError:
        # Without a manifest, the annotated copy is known only by its name.
        copy = next(filter(Path.exists, copies or [layout.folder / layout.picture(image)]), None)
        if copy and not (views / OVERVIEW).exists():
            with suppress(InputError):
                write_views(views, ArraySource(read_image(copy), image.size), [])
    if not (views / OVERVIEW).exists():
        return
    overview, rebuilt = read_image(views / OVERVIEW), []
    for path in damaged:
        if path in copies:
            write_file(path, encode(annotated(overview, image.size[0], image.detections)))
        elif path.name == THUMBNAIL and not path.exists():
            write_file(path, encode(make_thumbnail(overview)))
        rebuilt += [path] if path.exists() else []
    record_image_checksums(views, rebuilt)
