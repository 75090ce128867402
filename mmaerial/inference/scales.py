"""Look at a picture at several scales, and join what each look found."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmaerial.inference.resolution import ScaleGuess
from mmaerial.inference.settings import Settings
from mmaerial.structures.found import Found, Overlaps

# Sizes are compared in octaves. The expected size weighs as much as one fair detection.
_STEPS_AN_OCTAVE, _OCTAVES, _SPREAD, _EXPECTED_WEIGHT = 8, 16, 0.8, 0.3
# A size with this share of the commonest one's evidence is as plausible as that one.
_PLAUSIBLE = 0.2
_SAME_OBJECT_IOU, _COVERED = 0.3, 0.6
# Ratios of scores. A part with over `_RIVAL` of its whole's may be a thing of its own.
_ABOUT_AS_SURE, _RIVAL, _MOST_PARTS = 0.8, 0.65, 3
_PERSON_CLASSES = {"person", "persons", "people", "human", "pedestrian", "swimmer"}

# A look gives boxes in the picture's pixels, or None while other processes owe a part.
Look = Callable[[float], Found | None]


class Searched(NamedTuple):
    found: Found
    scale: float  # the one that suits the things in the picture best
    scales: list[float]


def get_person_labels(classes: Sequence[str]) -> list[int]:
    return [label for label, name in enumerate(classes) if name.casefold() in _PERSON_CLASSES]


def planned_scales(settings: Settings, guess: ScaleGuess, pixels: int) -> list[float]:
    """Finest first. A small picture is also enlarged, since that costs little."""
    if guess.is_exact:
        return [guess.scale]
    finest, *coarser = sorted((guess.scale * factor for factor in settings.scales), reverse=True)
    # A look that leaves no room for an object is of no use.
    scales = [finest, *(s for s in coarser if math.sqrt(pixels) * s > settings.usual_size)]
    affordable = math.sqrt(settings.enlarge_pixels / pixels) / scales[0]
    enlarge = min(settings.enlarge, affordable)
    return [scales[0] * enlarge] * (enlarge > 1.4) + scales


def search_scales(
    settings: Settings, guess: ScaleGuess, pixels: int, look: Look, classes: Sequence[str] = ()
) -> Searched | None:
    """Detect in a picture of this many pixels, with its best boxes first.

    Args:
        classes: The model's class names. People are joined by `join_people`.
    """
    planned = {scale: look(scale) for scale in planned_scales(settings, guess, pixels)}
    looks = {scale: found for scale, found in planned.items() if found is not None}
    if len(looks) < len(planned):
        return None
    if guess.is_exact or (len(settings.scales) == 1 and settings.enlarge == 1):
        return Searched(looks[max(looks)], max(looks), list(looks))
    expected = settings.usual_size / guess.scale
    evidence = _evidence(looks, settings, expected)
    # What is found at the network's limit is a sign of more that was missed.
    finest = guess.scale * max(settings.scales) * settings.enlarge
    if _commonest_size(evidence) * max(looks) < 0.6 * settings.usual_size and finest > 1.4 * max(
        looks
    ):
        if (closer := look(finest)) is None:
            return None
        looks[finest] = closer
        evidence = _evidence(looks, settings, expected)
    people, others = {}, {}
    for scale, found in looks.items():
        scores = found.scores * _plausibility(found, evidence) ** settings.size_prior
        is_person = np.isin(found.labels, get_person_labels(classes))
        # An unusual size lowers a person's rank, but not below the model's threshold.
        scores = np.maximum(scores, is_person * np.minimum(found.scores, settings.score))
        weighted = replace(found, scores=scores)
        people[scale], others[scale] = weighted[is_person], weighted[~is_person]
    parts = [join_people(people, settings.score), join_looks(others, settings.object_size)]
    found, size = Found.joined(parts), _commonest_size(evidence)
    best = min(looks, key=lambda scale: abs(math.log(size * scale / settings.usual_size)))
    return Searched(found.best_first(), best, sorted(looks, reverse=True))


def join_people(looks: dict[float, Found], min_score: float) -> Found:
    """Keep every box of the finest scale, and add the people that only coarser scales found.

    A coarser box often covers two people, or a person and a shadow, so it never replaces a finer
    one. It is dropped if a finer box matches it or lies inside it, and that box takes its score.

    Args:
        min_score: A box that merely lies inside another needs this score to replace it.
    """
    joined = Found.of()
    for scale in sorted(looks, reverse=True):
        found = Found.joined([joined, looks[scale]])
        pairs = Overlaps.between_views(found, np.arange(len(found)) >= len(joined))
        fine, coarse, scores = pairs.first, pairs.second, found.scores.copy()
        is_inside = (pairs.cover >= _COVERED) & (found.areas[fine] < found.areas[coarse])
        is_match = (pairs.iou > _SAME_OBJECT_IOU) | (is_inside & (scores[fine] >= min_score))
        candidates = np.flatnonzero(is_match & (fine < coarse))
        # One to one: two coarse boxes on one fine box are two people.
        is_matched = np.zeros(len(found), bool)
        for pair in candidates[np.argsort(-pairs.iou[candidates], kind="stable")]:
            both = [fine[pair], coarse[pair]]
            if not is_matched[both].any():
                is_matched[both], scores[both] = True, scores[both].max()
        is_matched[: len(joined)] = False
        joined = replace(found, scores=scores)[~is_matched]
    return joined


def join_looks(looks: dict[float, Found], object_size: tuple[float, float]) -> Found:
    """One box for each thing, from the looks at which the network knows things of its size.

    A box gives way only to one from another look that covers the same ground.
    """
    found, scales = _fitting(looks, object_size)
    # Each look has had its own suppression, so only boxes of different looks compete.
    pairs = Overlaps.between_views(found, scales)
    single = pairs.survivors(pairs.iou > _SAME_OBJECT_IOU, found.scores)
    part, whole = pairs.first, pairs.second
    inside = single[part] & single[whole] & (pairs.cover >= _COVERED)
    inside &= (scales[whole] < scales[part]) & (found.areas[whole] > found.areas[part])
    # A person who stands by a lorry is no part of it.
    inside &= found.labels[whole] == found.labels[part]
    keep, scores = _without_parts(found.scores, part[inside], whole[inside])
    return replace(found, scores=scores)[single & keep]


def _fitting(looks: dict[float, Found], sizes: tuple[float, float]) -> tuple[Found, np.ndarray]:
    """All boxes of a size that their look can judge, and that look's scale for each."""
    parts = []
    for scale, found in looks.items():
        length = _sizes(found) * scale
        # Nothing is too small for the finest look, or too large for the coarsest.
        fits = (length >= sizes[0]) | (scale == max(looks))
        parts.append(found[fits & ((length <= sizes[1]) | (scale == min(looks)))])
    return Found.joined(parts), np.repeat(list(looks), [len(part) for part in parts])


def _without_parts(
    scores: np.ndarray, part: np.ndarray, whole: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which boxes stay, and their scores.

    A large thing takes the place of its parts; a crowd or a full car park is no large thing.
    """
    best_part = np.zeros_like(scores)
    np.maximum.at(best_part, whole, scores[part])
    rivals = np.bincount(whole[scores[part] > _RIVAL * scores[whole]], minlength=len(scores))
    # Several sure parts are more likely several things, unless the whole is clearly surer.
    needed = np.where(rivals > 1, 1 / _ABOUT_AS_SURE, _ABOUT_AS_SURE) * best_part
    is_real = (scores >= needed) & (rivals <= _MOST_PARTS)
    keep = is_real.copy()
    keep[part[is_real[whole]]] = False
    return keep, np.maximum(scores, best_part)


def _bins(sizes: np.ndarray) -> np.ndarray:
    steps = np.round(np.log2(np.maximum(sizes, 1)) * _STEPS_AN_OCTAVE).astype(int)
    return np.minimum(steps, _STEPS_AN_OCTAVE * _OCTAVES - 1)


def _sizes(found: Found) -> np.ndarray:
    """Lengths, but of at most two and a half widths: a bus is as far away as the car beside it."""
    sides = found.bboxes[:, 2:4]
    return np.minimum(sides.max(1), 2.5 * sides.min(1))


def _evidence(looks: dict[float, Found], settings: Settings, expected: float) -> np.ndarray:
    """How much speaks for things of each size. It goes by the model's score, not by `--score`."""
    found, _ = _fitting(looks, settings.object_size)
    scores = found.scores
    weights = np.append(np.where(scores >= settings.score, scores**3, 0), _EXPECTED_WEIGHT)
    bins = _bins(np.append(_sizes(found), expected))
    counts = np.bincount(bins, weights, _STEPS_AN_OCTAVE * _OCTAVES)
    octaves = np.arange(1 - len(counts), len(counts)) / _STEPS_AN_OCTAVE
    return np.convolve(counts, np.exp(-((octaves / _SPREAD) ** 2) / 2), "valid")


def _commonest_size(evidence: np.ndarray) -> float:
    return float(2 ** (evidence.argmax() / _STEPS_AN_OCTAVE))


def _plausibility(found: Found, evidence: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each box: among cars of 30 px, one of 120 px is more likely a roof."""
    share = evidence[_bins(_sizes(found))] / (_PLAUSIBLE * evidence.max())
    return share.clip(0.05, 1)
