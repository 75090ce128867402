"""Select the part of a card that a rerun must process, so that its cost follows the new images."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmaerial.errors import InputError
from mmaerial.io.images import image_size, is_tiff
from mmaerial.io.store import Store, fingerprint
from mmaerial.review.operation import Operation, get_source_stem
from mmaerial.sequence.card import Card
from mmaerial.sequence.neighbours import pairs_to_compare
from mmaerial.structures.records import Detection, ImageRecord

# Images within this many links of an updated one constrain its pose and its finds.
_CONTEXT_HOPS = 2
# The lenses of one drone are also linked by capture time, up to this many images apart.
_LENS_LINK_DISTANCE = 6
# If a rerun needs more than this fraction of the card, it processes the whole card.
_MAX_PARTIAL_FRACTION = 0.5


class _PartialSurveyStore(Store):
    """Reports a pair of unchanged images without a stored registration as not overlapping.

    Such a pair is adjacent only because the partial survey omits the images between them.
    """

    def __init__(self, store: Store, unchanged_hashes: set[str]) -> None:
        super().__init__(store.folder)
        self._unchanged_hashes = unchanged_hashes

    def get(self, *key: object) -> Any:
        value = super().get(*key)
        is_known_pair = len(key) == 3 and all(part in self._unchanged_hashes for part in key[1:])
        return {} if value is None and is_known_pair else value


@dataclass
class SearchPlan:
    updated: Card  # new and changed images, and their neighbours: these get new records
    surveyed: Card  # `updated`, and the images that are its context
    context: list[ImageRecord]  # stored detections of the images in `surveyed` but not `updated`
    store: Store  # for the survey
    input_keys: dict[str, str]  # by path
    hashes: dict[str, str] = field(default_factory=dict)  # by path, if `updated` is partial

    def index_input_keys(self) -> dict[str, str]:
        """Return `Operation.input_keys` for the images in `updated` that were searched."""
        return {
            self.input_keys[image.path]: image.sha256
            for image in self.updated.photos
            if image.error is None and image.sha256 and image.path in self.input_keys
        }


def plan_search(
    card: Card, operation: Operation | None, settings_key: str | None, ahead: int, store: Store
) -> SearchPlan:
    """Compare `card` with the stored results.

    Args:
        settings_key: A hash of the model, filter and terrain, or None if nothing may be reused.
        ahead: `DisplacementFilter.ahead`.
    """
    if settings_key is None:
        return SearchPlan(card, card, [], store, {})
    hashes = [_hash_image(image, store) for image in card.photos]
    input_keys = {
        image.path: fingerprint(settings_key, sha256, image.model_dump(exclude={"flight"}), tags)
        for image, tags, sha256 in zip(card.photos, card.metadata, hashes, strict=True)
        if sha256
    }
    operation = operation or Operation()
    records = {(image.sha256, image.path): image for image in operation.results.images}
    # A stored failure of a sidecar file is cleared by processing the file that it belongs to.
    paths = {image.path for image in card.photos}
    failures = [image for image in operation.results.not_searched if image.path not in paths]
    failed_stems = set(map(get_source_stem, failures))
    stored = {
        index: records[hashes[index], image.path]
        for index, image in enumerate(card.photos)
        if input_keys.get(image.path) in operation.input_keys
        and (hashes[index], image.path) in records
        and get_source_stem(image) not in failed_stems
    }
    if not stored:
        return SearchPlan(card, card, [], store, input_keys)
    neighbours = _build_neighbour_graph(card, hashes, stored, ahead)
    updated = _expand(set(range(len(hashes))) - stored.keys(), neighbours, 1)
    # The records of an image and of its copies are replaced together.
    updated_hashes = {hashes[index] for index in updated}
    updated |= {index for index in stored if hashes[index] in updated_hashes}
    surveyed = _expand(updated, neighbours, _CONTEXT_HOPS)
    if len(surveyed) > _MAX_PARTIAL_FRACTION * len(hashes):
        return SearchPlan(card, card, [], store, input_keys)
    context = [_copy_model_output(stored[index]) for index in surveyed - updated]
    by_path = {image.path: str(image.sha256) for image in stored.values()}
    store = _PartialSurveyStore(store, set(by_path.values()))
    cards = _select(card, updated), _select(card, surveyed)
    return SearchPlan(*cards, context, store, input_keys, by_path)


def _hash_image(image: ImageRecord, store: Store) -> str | None:
    """Return None for an image that is always processed: a TIFF's sidecar files can change."""
    with suppress(OSError):
        if image.error is None and not is_tiff(Path(image.path)):
            return store.get_file_sha256(Path(image.path))
    return None


def _build_neighbour_graph(
    card: Card, hashes: Sequence[str | None], stored: dict[int, ImageRecord], ahead: int
) -> dict[int, set[int]]:
    images, indices = card.photos, {sha256: index for index, sha256 in enumerate(hashes)}
    sizes = [_get_longer_side(stored.get(index, image)) for index, image in enumerate(images)]
    pairs = list(pairs_to_compare(card.metadata, sizes, ahead))
    for index, image in stored.items():
        pairs += [(index, indices[other]) for other in image.overlaps or {} if other in indices]
    for index, metadata in enumerate(card.metadata):
        following = range(index + 1, min(index + 1 + _LENS_LINK_DISTANCE, len(images)))
        pairs += [(index, i) for i in following if card.metadata[i].camera != metadata.camera]
    neighbours = defaultdict(set)
    for first, second in pairs:
        neighbours[first].add(second)
        neighbours[second].add(first)
    return neighbours


def _get_longer_side(image: ImageRecord) -> int:
    with suppress(InputError, OSError):
        return max(image.size if image.width and image.height else image_size(image.path))
    return 0


def _expand(indices: set[int], neighbours: dict[int, set[int]], hops: int) -> set[int]:
    for _ in range(hops):
        indices = indices.union(*(neighbours[index] for index in indices))
    return indices


def _select(card: Card, indices: Iterable[int]) -> Card:
    order = sorted(indices)
    return Card([card.photos[i] for i in order], [card.metadata[i] for i in order])


def _copy_model_output(image: ImageRecord) -> ImageRecord:
    """Return `image` with its detections as they were before the sequence filter."""
    detections = [
        Detection(label=detection.label, score=detection.score, polygon=detection.polygon)
        for detection in image.detections
        if detection.status != "added"
    ]
    return image.model_copy(update={"detections": detections})
