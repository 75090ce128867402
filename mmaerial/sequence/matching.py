"""Find the sightings of one thing in different photos, and the photos that should have seen it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from mmaerial.geo.block import find_components
from mmaerial.sequence.registration import Links, Registration
from mmaerial.structures.records import Detection, ImageRecord

Sighting = tuple[int, int]  # a photo, and a detection in it

# Two boxes on one object are centred differently by up to this share of its size.
_CENTRE_SLACK = 0.25
# A photo vouches for empty ground only if it shows it this large, and this surely placed
# (as a share of its diagonal).
_LEAST_ZOOM, _WIDEST_TOLERANCE = 0.6, 0.06
# From one photo to the next, a walker covers this many of their own lengths, or this share of
# the diagonal. Longer moves are looked for in photos this many apart.
_WALK_IN_SIZES, _WALK_IN_DIAGONALS, _WALK_PHOTOS = 4, 0.04, 2
_CANDIDATES = 8
# Geometry alone identifies two boxes only within these tolerances, in box sizes: for a link from
# matched features, and for one from the metadata of two lenses, whose pixels cannot be compared.
_MAX_TOLERANCE_IN_SIZES, _MAX_ASSUMED_TOLERANCE_IN_SIZES = 1, 4
# Any registration is allowed this tolerance, as a fraction of the diagonal, however small the box.
_MIN_TOLERANCE_LIMIT = 0.006

# (detection, its image's index, another image's index, a pixel there) -> whether they coincide.
LocationCheck = Callable[[Detection, int, int, np.ndarray], bool]


@dataclass
class Evidence:
    """What other photos say about one detection."""

    find: Sighting  # the first sighting of the same thing
    sightings: int = 1  # in distinct exposures
    blind: list[int] = field(default_factory=list)  # photos that saw this ground and not the thing
    lookalikes: list[Sighting] = field(default_factory=list)  # unmatched, within a short walk
    leads: list[int] = field(default_factory=list)  # blind photos with an unmatched one elsewhere


@dataclass
class _Frame:
    centres: np.ndarray
    sizes: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, photo: ImageRecord) -> _Frame:
        found = photo.detections
        centres = np.reshape([d.centre for d in found], (-1, 2))
        # Models, and one model in two photos, disagree on what size of vehicle a van is.
        kinds = np.array(["vehicle" if d.label.endswith("-vehicle") else d.label for d in found])
        return cls(centres, np.array([d.size for d in found]), kinds)


def gather_evidence(
    photos: Sequence[ImageRecord], links: Links, is_same_location: LocationCheck | None = None
) -> dict[Sighting, Evidence]:
    """Detections that a wide tolerance pairs are merged only if `is_same_location` agrees."""
    frames = [_Frame.of(photo) for photo in photos]
    sightings = [(p, d) for p, photo in enumerate(photos) for d in range(len(photo.detections))]
    matches, verified_matches = [], []
    for (a, b), link in links.items():
        is_precise = _has_precise_mapping(link, frames[a])
        for i, j, cost in _match(link, frames[a], frames[b]):
            matches.append((cost, (a, i), (b, j)))
            if is_precise[i] or (
                is_same_location
                and not link.is_assumed
                and is_same_location(photos[a].detections[i], a, b, frames[b].centres[j])
            ):
                verified_matches.append(matches[-1])
    exposures = find_components(
        len(photos), (pair for pair, link in links.items() if link.is_same_exposure)
    )
    evidence = {
        sighting: Evidence(min(group), len({exposures[photo] for photo, _ in group}))
        for group in _group(sightings, verified_matches)
        for sighting in group
    }
    # A match that is unverified, or lost to a closer one from a third photo, may still be right.
    for _, first, second in matches:
        if evidence[first].find != evidence[second].find:
            evidence[first].lookalikes.append(second)
            evidence[second].lookalikes.append(first)
    seen_in = defaultdict(set)
    for sighting, known in evidence.items():
        seen_in[known.find].add(sighting[0])

    taken_by: dict[str | None, Iterator[int]] = defaultdict(count)
    shots = [next(taken_by[photo.camera]) for photo in photos]
    for (a, b), link in links.items():
        # Another lens's photos in between do not make two photos further apart.
        apart = shots[b] - shots[a] if photos[a].camera == photos[b].camera else b - a
        for here, there, mapping in ((a, b, link), (b, a, link.inverse())):
            frame = frames[here]
            if len(frame.sizes) == 0:
                continue
            places, tolerance = mapping.map(frame.centres)
            strays = {
                label
                for j, label in enumerate(frames[there].labels)
                if apart <= _WALK_PHOTOS and here not in seen_in[evidence[there, j].find]
            }
            for index in np.flatnonzero(_in_plain_view(mapping, frame, places, tolerance)).tolist():
                if there not in seen_in[evidence[here, index].find]:
                    evidence[here, index].blind.append(there)
                    evidence[here, index].leads += [there] * (frame.labels[index] in strays)
            walk = np.maximum(
                _WALK_IN_SIZES * frame.sizes, _WALK_IN_DIAGONALS * np.hypot(*mapping.size_b)
            )
            reach = tolerance + (walk if apart == 1 else frame.sizes)
            for i, j, _ in zip(*_near(mapping, frame, frames[there], places, reach), strict=True):
                # A detection that has its own match in this photo is someone else.
                if here not in seen_in[evidence[there, j].find]:
                    evidence[here, i].lookalikes.append((there, j))
    return evidence


def _has_precise_mapping(link: Registration, frame: _Frame) -> np.ndarray:
    """Return for each detection whether the link's tolerance there rules out a second person."""
    if len(link.matches) == 0 and not link.is_assumed:  # The user configured this tolerance.
        return np.ones(len(frame.sizes), bool)
    max_sizes = _MAX_ASSUMED_TOLERANCE_IN_SIZES if link.is_assumed else _MAX_TOLERANCE_IN_SIZES
    limits = max_sizes * frame.sizes * link.zoom(frame.centres)
    min_limit = _MIN_TOLERANCE_LIMIT * np.hypot(*link.size_b)
    return link.map(frame.centres)[1] <= np.maximum(limits, min_limit)


def _group(
    sightings: list[Sighting], matches: list[tuple[float, Sighting, Sighting]]
) -> list[set[Sighting]]:
    """Join matches, closest first, as long as no photo would show one thing twice."""
    groups = DisjointSet(sightings)
    for _, first, second in sorted(matches):
        if not {photo for photo, _ in groups.subset(first)} & {p for p, _ in groups.subset(second)}:
            groups.merge(first, second)
    return groups.subsets()


def _match(link: Registration, a: _Frame, b: _Frame) -> list[tuple[int, int, float]]:
    """One to one, with the least total of squared distances."""
    if len(a.sizes) == 0:
        return []
    places, tolerance = link.map(a.centres)
    reach = tolerance + _CENTRE_SLACK * a.sizes * link.zoom(a.centres)
    i, j, distance = _near(link, a, b, places, reach, size_ratio=3)
    if not i:
        return []
    # Each detection may also stay alone, at a cost above that of any match. Zero would be no edge.
    ours, others = len(a.sizes), len(b.sizes)
    costs = 1 + np.concatenate([(np.array(distance) / reach[i]) ** 2, np.full(ours, 1.5)])
    rows, columns = np.int32([*i, *range(ours)]), np.int32([*j, *range(others, others + ours)])  # type: ignore[arg-type]
    chosen = min_weight_full_bipartite_matching(coo_array((costs, (rows, columns))).tocsr())
    cost_of = dict(zip(zip(i, j, strict=True), costs.tolist(), strict=False))
    pairs = zip(*(part.tolist() for part in chosen), strict=True)
    return [(*pair, cost_of[pair]) for pair in pairs if pair in cost_of]


def _near(
    link: Registration,
    a: _Frame,
    b: _Frame,
    places: np.ndarray,
    reach: np.ndarray,
    size_ratio: float = 2,
) -> tuple[list[int], list[int], list[float]]:
    """Pairs of one label and a like size whose distance is within reach."""
    if len(b.sizes) == 0:
        return [], [], []
    distance, nearest = KDTree(b.centres).query(
        places, range(1, min(_CANDIDATES, len(b.sizes)) + 1)
    )
    expected = (a.sizes * link.zoom(a.centres))[:, None]
    alike = (b.sizes[nearest] <= size_ratio * expected) & (
        expected <= size_ratio * b.sizes[nearest]
    )
    i, rank = np.nonzero(
        (distance <= reach[:, None]) & alike & (b.labels[nearest] == a.labels[:, None])
    )
    return i.tolist(), nearest[i, rank].tolist(), distance[i, rank].tolist()


def _in_plain_view(
    link: Registration, frame: _Frame, places: np.ndarray, tolerance: np.ndarray
) -> np.ndarray:
    zoom = link.zoom(frame.centres)
    margin = (tolerance + frame.sizes * zoom / 2)[:, None]
    inside = ((places >= margin) & (places <= np.array(link.size_b) - margin)).all(1)
    sure = tolerance <= max(_WIDEST_TOLERANCE * np.hypot(*link.size_b), link.fixed_tolerance)
    return inside & sure & (zoom >= _LEAST_ZOOM)
