"""Search a card, stage by stage."""

import uuid
from pathlib import Path
from typing import TYPE_CHECKING

import mmaerial
from mmaerial.errors import InputError
from mmaerial.io.files import PathLike, get_file_version
from mmaerial.io.images import open_image
from mmaerial.io.listing import find_imagery
from mmaerial.io.processes import from_first_process, is_first_process, joined_processes
from mmaerial.io.progress import in_parallel, progress_bar, usable_cores
from mmaerial.io.store import Store, fingerprint
from mmaerial.review.output import OutputFolder
from mmaerial.review.pictures import PICTURE_SIDE
from mmaerial.review.snapshots import SnapshotStore
from mmaerial.search.detecting import detect_on_card
from mmaerial.search.filters import build_filter
from mmaerial.search.imported import import_detections
from mmaerial.search.incremental import plan_search
from mmaerial.search.locating import locate_finds, note_overlaps, place_photos
from mmaerial.search.survey import Survey
from mmaerial.sequence.card import Card, list_pictures
from mmaerial.sequence.displacement import DisplacementFilter
from mmaerial.sequence.registration import Links
from mmaerial.structures.records import ImageRecord, Results

if TYPE_CHECKING:
    from mmaerial.inference.inferencer import AerialInferencer


def search_flight(
    folder: PathLike,
    out_dir: PathLike,
    detector: AerialInferencer | PathLike,
    sequence_filter: PathLike = "dv",
    progress: bool = True,
    dem: PathLike | None = None,
) -> Results:
    """Detect, cross-check, locate and report.

    Returns the records of the images in `folder`. `out_dir` also keeps those of earlier runs.

    Args:
        detector: An inferencer, or a file of detections.
        sequence_filter: "dv", "dva", "dvac" or a config that defines `sequence_filter`.
        dem: An elevation GeoTIFF.
    """
    folder, out_dir = Path(folder).absolute(), Path(out_dir)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if not (paths := find_imagery([folder])):
        raise InputError(f"{folder}: holds no photos or videos")
    judge = build_filter(sequence_filter)
    if isinstance(detector, str | Path):
        results = import_detections(Path(detector), folder, paths, out_dir)
    else:
        results = Results(model=detector.model.record, images=[])
    # This refuses a folder that is not ours before any work is done.
    store = OutputFolder(out_dir, paths).store

    # Joined before the first process starts its survey, as the others wait for it.
    with joined_processes():
        if is_first_process():
            card = Card.of(results.images or list_pictures(paths, out_dir, store, progress))
            settings_key = _compute_settings_key(detector, results, sequence_filter, dem, store)
            operation = SnapshotStore(out_dir).load()
            plan = plan_search(card, operation, settings_key, judge.ahead, store)
            dem_path = Path(dem) if dem else None
            survey = Survey.of(plan.surveyed, judge, dem_path, plan.store, progress)
        updated, card_paths, gsd = from_first_process(
            lambda: (plan.updated, card.paths, survey.resolutions())
        )
        output, models = OutputFolder(out_dir, card_paths), []
        if not isinstance(detector, str | Path):
            models = detect_on_card(updated, detector, gsd, output, progress)
            results.other_models = [model.record for model in models[1:]] or None
    if not is_first_process():
        return results

    plan.surveyed.take_detections(plan.context)
    results.images = plan.surveyed.photos
    _cross_check(results, judge, survey.links)
    locate_finds(results.images, survey.cameras)
    place_photos(results.images, survey.cameras, {m.record.name: m.settings.gsd for m in models})
    results.images = updated.photos
    _draw_previews(results.images, output, progress)
    merged = output.publish(results, plan.index_input_keys())
    if len(updated.photos) < len(card.photos):
        stored = {(image.path, image.sha256): image for image in merged.images}
        results.images = [
            image if image.error else stored[image.path, image.sha256 or plan.hashes[image.path]]
            for image in card.photos
        ]
        used = {image.model for image in results.images}
        results.other_models = [model for model in merged.models[1:] if model.name in used] or None
        _draw_previews(results.images, output, progress)
    return results


def _compute_settings_key(
    detector: AerialInferencer | PathLike,
    imported: Results,
    sequence_filter: PathLike,
    dem: PathLike | None,
    store: Store,
) -> str | None:
    """Return None for a filter config, which can import files that are not tracked."""
    if sequence_filter not in ("dv", "dva", "dvac"):
        return None
    if (store_id := store.get("id")) is None:  # Deleting the store makes the next run start afresh.
        store.put(store_id := uuid.uuid4().hex, "id")
    if isinstance(detector, str | Path):
        model: object = [record.model_dump() for record in imported.models]
    else:
        model = detector.model.fingerprint, detector.score, detector.given_scale
    terrain = dem and (Path(dem).resolve(), get_file_version(Path(dem)))
    return fingerprint(mmaerial.__version__, store_id, model, sequence_filter, terrain)


def _cross_check(results: Results, judge: DisplacementFilter, links: Links) -> None:
    photos = results.images
    # A photo that was registered may yet have failed in detection. It saw nothing, then.
    links = {pair: link for pair, link in links.items() if not any(photos[i].error for i in pair)}
    others = {model.name: model for model in results.other_models or []}
    models = [others.get(photo.model or "", results.model) for photo in photos]
    judge.judge(photos, links, [model.strong_score or 0 for model in models])
    note_overlaps(photos, links)


def _draw_previews(images: list[ImageRecord], output: OutputFolder, progress: bool) -> None:
    def draw(photo: ImageRecord) -> None:
        # Crops need every pixel; the overview does not.
        with open_image(photo.path, longest=None if photo.detections else PICTURE_SIDE) as source:
            output.draw(source, photo)

    undrawn = [photo for photo in images if not (photo.error or output.is_drawn(photo))]
    with progress_bar(progress and bool(undrawn)) as bar:
        list(
            bar.track(
                in_parallel(draw, undrawn, usable_cores()), len(undrawn), description="Drawing"
            )
        )
