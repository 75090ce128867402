"""Whether a detection that only one photo shows is demoted."""

from collections.abc import Callable

from mmaerial.sequence.matching import Evidence
from mmaerial.structures.records import Detection, Status


class CautiousRule:
    """Demotes only what another photo should have shown and nothing else speaks for."""

    def __call__(
        self,
        detection: Detection,
        evidence: Evidence,
        strong_score: float,
        among_trees: Callable[[], bool],
        has_left: Callable[[int], bool],
        objection: Callable[[int], str | None],
    ) -> tuple[Status, str]:
        if not evidence.blind:
            return "unconfirmed", "no other photo is known to show this ground"
        if detection.score >= strong_score:
            return "unconfirmed", "not found in other photos, but very strong"
        if evidence.lookalikes:
            return "unconfirmed", "another photo has a like detection nearby: it may have moved"
        if any(map(has_left, evidence.leads)):
            return "unconfirmed", "gone from this spot in another photo, which has a new detection"
        if among_trees():
            return "unconfirmed", "among trees, which may hide it in other photos"
        for photo in evidence.blind:
            if (flaw := objection(photo)) is None:
                return "demoted", "another photo shows this ground as well, and nothing was found"
        return "unconfirmed", f"not found in another photo, but that one {flaw}"


class PaperRule:
    """Demotes all of them. For reproducing the paper's table only: in a search it loses people."""

    def __call__(self, *_: object) -> tuple[Status, str]:
        return "demoted", "found in one photo only"
