"""The sequence filter: DV, and with adding DVA and DVAC."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mmaerial.sequence.features import FeatureRegistration
from mmaerial.sequence.matching import Evidence, Sighting, gather_evidence
from mmaerial.sequence.registration import Links, Registrar, between
from mmaerial.sequence.rules import CautiousRule
from mmaerial.sequence.witness import Witnesses
from mmaerial.structures.boxes import project
from mmaerial.structures.records import Detection, ImageRecord


class DisplacementFilter:
    """Gives each detection a `status` and a `find`. It deletes none.

    Each part is given as a config or as an object.

    Args:
        ahead: How many of the following photos each is compared with.
        add: Also mark a confirmed find in the photos that show its ground but missed it.
        forest: A classifier. Nothing among trees is demoted, and adding is only among trees.
    """

    def __init__(
        self,
        registration: dict | Registrar | None = None,
        rule: dict | Callable | None = None,
        ahead: int = 2,
        add: bool = False,
        forest: dict | Callable | None = None,
    ) -> None:
        self.registrar = _built(registration) or FeatureRegistration()
        self.rule, self.forest = _built(rule) or CautiousRule(), _built(forest)
        self.ahead, self.add = ahead, add

    def judge(self, photos: Sequence[ImageRecord], links: Links, strong_score: ArrayLike) -> None:
        """`strong_score` is one for all photos, or one for each."""
        strong_scores = np.broadcast_to(strong_score, len(photos)).tolist()
        witnesses = Witnesses(photos, links)
        evidence = gather_evidence(photos, links, witnesses.is_same_location)
        seen = defaultdict(list)
        for (index, number), known in evidence.items():
            seen[known.find].append((photos[index].camera, photos[index].detections[number]))
        finds = {first: n for n, first in enumerate(sorted({e.find for e in evidence.values()}), 1)}
        for (index, number), known in sorted(evidence.items()):
            detection = photos[index].detections[number]
            detection.find = finds[known.find]
            if known.sightings > 1 and not _camera_moved(seen[known.find]):
                verdict = "unconfirmed", "found only in photos that did not move"
            elif known.sightings > 1:
                verdict = "confirmed", f"found in {known.sightings} photos"
            else:
                trees = partial(self._among_trees, photos[index], detection)
                left = partial(witnesses.has_left, detection, index)
                objection = partial(witnesses.objection, detection, index)
                verdict = self.rule(detection, known, strong_scores[index], trees, left, objection)
            detection.status, detection.reason = verdict  # type: ignore[assignment]
        for sightings in seen.values():
            _share_unconfirmed_status([detection for _, detection in sightings])
        if self.add:
            self._add_missed(photos, links, evidence)
        _follow_originals(photos)

    def _among_trees(self, photo: ImageRecord, detection: Detection) -> bool:
        return self.forest is not None and self.forest(photo.path, detection.centre)

    def _add_missed(
        self, photos: Sequence[ImageRecord], links: Links, evidence: dict[Sighting, Evidence]
    ) -> None:
        missed = {
            (there, known.find): sighting
            for sighting, known in sorted(evidence.items())
            if known.sightings > 1
            for there in known.blind
        }
        for (there, _), (here, number) in sorted(missed.items()):
            seen = photos[here].detections[number]
            link = between(links, here, there)
            outline = project(link.matrix, seen.polygon)
            outline += link.map(seen.centre[None])[0] - project(link.matrix, seen.centre)
            added = Detection(
                label=seen.label,
                score=seen.score,
                polygon=np.clip(outline, 0, np.array(link.size_b) - 1).round(2).tolist(),
                status="added",
                reason="placed here from other photos",
                find=seen.find,
            )
            if self.forest is None or self._among_trees(photos[there], added):
                photos[there].detections.append(added)


def _built(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    from mmaerial.registry import SEQUENCE  # Only a config needs the OpenMMLab stack.

    return SEQUENCE.build(part)


def _share_unconfirmed_status(detections: list[Detection]) -> None:
    """A find in an image and its export is demoted only if both detections would be."""
    if kept := next((d for d in detections if d.status == "unconfirmed"), None):
        for detection in detections:
            detection.status, detection.reason = kept.status, kept.reason


def _camera_moved(seen: list[tuple[str | None, Detection]]) -> bool:
    """A spot on the lens stays at its pixels, so one lens in one place cannot confirm it."""
    (camera, first), *others = seen
    return any(
        other != camera or np.linalg.norm(d.centre - first.centre) > first.size / 2
        for other, d in others
    )


def _follow_originals(photos: Sequence[ImageRecord]) -> None:
    """A copy of a photo is linked to nothing. Its boxes are the finds of the original."""
    originals: dict[tuple, Detection] = {}
    for photo in photos:
        for detection in photo.detections if photo.sha256 else []:
            original = originals.setdefault(
                (photo.sha256, detection.label, *map(tuple, detection.polygon)), detection
            )
            detection.find, detection.status, detection.reason = (
                original.find,
                original.status,
                original.reason,
            )
