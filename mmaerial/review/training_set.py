"""Reviewed finds as a training set."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from mmaerial.errors import InputError
from mmaerial.io.files import write_file
from mmaerial.review.boxes import photo_id
from mmaerial.review.entries import Entry
from mmaerial.review.finds import Find
from mmaerial.review.label_exports import Label, to_coco, to_dota
from mmaerial.review.layout import fitting
from mmaerial.review.originals import find_original
from mmaerial.review.snapshots import SnapshotStore
from mmaerial.review.state import ReviewState
from mmaerial.structures.boxes import project
from mmaerial.structures.records import Detection, ImageRecord, Results


def write_training_set(
    results: Results,
    reviews: Iterable[Entry],
    folder: Path,
    kind: Literal["coco", "dota"],
    results_folder: Path | None = None,
    photos: Path | None = None,
) -> int:
    """Copy each photo of `results` that has a verdict, with labels, and return how many there are.

    Accepted and marked finds are objects, and rejected ones background. Open and disputed ones are
    ignored, as is the place of an accepted find in a photo where it has no box of its own.

    Args:
        results_folder, photos: Where to look for photos that were moved, as in `find_original`.
    """
    operation = SnapshotStore(results_folder).load() if results_folder else None
    state = ReviewState(results, reviews, operation.earlier if operation else None)
    labels, reviewed = _labels(state)
    searched = dict.fromkeys(photo_id(image) for image in results.images if image.error is None)
    chosen = [state.photos[photo] for photo in searched if photo in reviewed]
    if not chosen:
        raise InputError("no verdict matches these results: give some with `mmaerial review`")
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: is not empty; name a new folder for the training set")
    sources = [find_original(image, results_folder, photos) for image in chosen]
    folder.mkdir(parents=True, exist_ok=True)
    # Made aside and then moved in, so that a full disk leaves no half of a training set.
    with TemporaryDirectory(prefix=".", dir=folder.resolve().parent) as temporary:
        aside, images = Path(temporary), []
        (aside / "images").mkdir()
        for image, source in zip(chosen, sources, strict=True):
            name, own = f"{fitting(source.stem)}_{photo_id(image)[:8]}", labels[photo_id(image)]
            shutil.copyfile(source, aside / "images" / f"{name}{source.suffix}")
            images.append((f"images/{name}{source.suffix}", image, own))
            if kind == "dota":
                write_file(aside / "labelTxt" / f"{name}.txt", to_dota(own))
        if kind == "coco":
            about = f"Reviewed detections of {results.model.name}"
            write_file(aside / "labels.json", to_coco(images, about))
        for part in sorted(aside.iterdir()):
            shutil.move(part, folder / part.name)
    return len(images)


def _labels(state: ReviewState) -> tuple[dict[str, list[Label]], set[str]]:
    """Each photo's labels, and the photos that have a verdict."""
    labels, reviewed = defaultdict(list), set()
    for find in state.finds:
        for image, detection, _ in find.sightings:
            if find.verdict != "open":
                reviewed.add(photo_id(image))
            if find.verdict != "rejected":
                unsure = find.verdict == "open" or find.disputed or detection.status == "added"
                labels[photo_id(image)].append((detection, unsure))
        if find.verdict == "accepted":
            for photo, detection in _elsewhere(find, state.photos):
                labels[photo].append((detection, True))
    return labels, reviewed


def _elsewhere(find: Find, photos: dict[str, ImageRecord]) -> Iterator[tuple[str, Detection]]:
    """Its place in the overlapping photos that have no box on it, where it is no background."""
    done = {photo_id(sighting.image) for sighting in find.sightings}
    for image, detection, _ in find.sightings:
        for other, matrix in (image.overlaps or {}).items():
            if other in photos and other not in done and photos[other].error is None:
                polygon = project(np.array(matrix), np.array(detection.polygon))
                if ((polygon >= 0) & (polygon < photos[other].size)).all(1).any():
                    done.add(other)
                    yield other, Detection(label=detection.label, score=0, polygon=polygon.tolist())
