"""What a reader must know of a search before trusting its finds."""

from itertools import islice
from typing import Literal, NamedTuple

from mmaerial.review.ground import is_mosaic
from mmaerial.review.layout import Layout
from mmaerial.review.state import ReviewState
from mmaerial.review.words import counted
from mmaerial.structures.records import ImageRecord, Results

_MAX_LISTED_FINDS = 50


class Notice(NamedTuple):
    id: str
    level: Literal["alarm", "caution", "plain"]
    summary: str
    lines: list[str]


def list_review_notices(state: ReviewState, layout: Layout) -> list[Notice]:
    """Return the notices that events can change. Their size is bounded."""
    missed, strays = state.missed.copy(), state.accepted_elsewhere
    listed = islice(missed, _MAX_LISTED_FINDS)
    lines = sorted(f"{find.id}: {layout.title(find.sightings[0].image)}" for find in listed)
    unknown = [f"{counted(strays, 'Accept')} in the files of verdicts"] if strays else []
    every = [
        Notice("missed", "alarm", f"{len(missed)} accepted earlier, not found by this run", lines),
        Notice("strays", "alarm", "Accepts on photos of another search", unknown),
    ]
    return [notice for notice in every if notice.lines]


def list_result_notices(results: Results, layout: Layout) -> list[Notice]:
    title = layout.title
    searched = [image for image in results.images if image.error is None]
    failed = [f"{title(image)}: {image.error}" for image in results.not_searched]
    poor = [f"{title(image)}: {image.poorly_searched}" for image in results.poorly_searched]
    alone = [title(image) for image in searched if image.registered is False]
    off_map = [title(image) for image in searched if not _is_on_map(image)]
    if len(off_map) == len(searched) and all(image.lon is None for image in searched):
        off_map = []  # There is no map.
    recall = [f"{m.name}: {m.measured or 'its recall is not known.'}" for m in results.models]
    scales = [f"{count} at {note}" for note, count in results.scale_notes]
    every = [
        Notice("not-searched", "alarm", f"{counted(len(failed), 'file')} NOT SEARCHED", failed),
        Notice("poor", "alarm", f"{counted(len(poor), 'photo')} poorly searched", poor),
        Notice("alone", "caution", f"{counted(len(alone), 'photo')} matched to no other", alone),
        Notice("off-map", "caution", f"{counted(len(off_map), 'photo')} not on the map", off_map),
        Notice("models", "plain", "An empty result never clears an area", recall),
        Notice("scales", "plain", "Scale", scales),
    ]
    return [notice for notice in every if notice.lines]


def _is_on_map(image: ImageRecord) -> bool:
    return bool(image.footprint or is_mosaic(image) or (image.poorly_searched and image.ground))


def about(results: Results) -> str:
    """A line for the head of an export."""
    parts = []
    if failed := len(results.not_searched):
        parts.append(f"{counted(failed, 'file')} NOT SEARCHED: see review.html.")
    if poor := len(results.poorly_searched):
        parts.append(f"{counted(poor, 'photo')} poorly searched: see review.html.")
    parts += [f"Detected by {m.name}. {m.measured or ''}".strip() for m in results.models]
    return " ".join(parts)
