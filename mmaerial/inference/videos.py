"""Detect in videos, through the frames that are picked from them."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from mmaerial.errors import THERMAL_REFUSAL
from mmaerial.io.processes import from_first_process, joined_processes
from mmaerial.io.store import Store
from mmaerial.review.output import OutputFolder
from mmaerial.sequence.card import Card, list_pictures
from mmaerial.structures.records import Results

# `AerialInferencer.detect_files`
DetectFiles = Callable[[list[Path], Store, bool, OutputFolder | None], Results]


def detect_with_videos(
    detect_files: DetectFiles,
    paths: list[Path],
    output: OutputFolder | None,
    progress: bool,
    is_for_colour: bool,
) -> tuple[Results, OutputFolder | None]:
    """The results, and an output folder that knows the frames.

    Without one the frames are not kept, and each has its video's path.
    """
    if output is None:
        with TemporaryDirectory() as folder:
            card = Card.of(list_pictures(paths, Path(folder), Store(None), progress))
            results = _detect(detect_files, card, None, progress, is_for_colour)
        for image in results.images:
            image.path = image.video or image.path
        return results, None
    out_dir, store = output.folder, output.store
    with joined_processes():
        card = from_first_process(lambda: Card.of(list_pictures(paths, out_dir, store, progress)))
        output = OutputFolder(out_dir, card.paths)
        return _detect(detect_files, card, output, progress, is_for_colour), output


def _detect(
    detect_files: DetectFiles,
    card: Card,
    output: OutputFolder | None,
    progress: bool,
    is_for_colour: bool,
) -> Results:
    for photo, tags in zip(card.photos, card.metadata, strict=True):
        if is_for_colour and tags.thermal and photo.error is None:
            photo.error = THERMAL_REFUSAL
    paths = [Path(photo.path) for photo in card.photos if photo.error is None]
    results = detect_files(paths, output.store if output else Store(None), progress, output)
    card.take_detections(results.images)
    results.images = card.photos
    return results
