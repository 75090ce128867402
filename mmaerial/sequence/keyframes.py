"""Pick the frames of a video that are worth searching: sharp ones that show new ground."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mmaerial.io.video import Damage, Frame
from mmaerial.sequence.quality import detail
from mmaerial.structures.boxes import project

_LOOKS_A_SECOND = 10
_SHARPNESS_SIDE, _TRACKING_SIDE = 960, 320
# A frame is due once this share of the view has changed, so each spot is in three or more. It is
# due after a while too, since someone may walk into a still view, and soon if the view is lost.
_NEW_GROUND, _LONGEST_WAIT_S, _LOST_WAIT_S = 0.3, 4, 0.5
# The sharpest of the frames that are at least this due is taken.
_NEARLY_DUE = 0.65
_LEAST_TRACKED = 12
_GRID = np.mgrid[0.025:1:0.05, 0.025:1:0.05].reshape(2, -1).T


@dataclass
class _Look:
    frame: Frame
    grey: np.ndarray
    sharpness: float

    @classmethod
    def at(cls, frame: Frame) -> _Look:
        grey = frame.grey(_SHARPNESS_SIDE)
        scale = min(1, _TRACKING_SIDE / max(grey.shape))
        size = [max(1, round(side * scale)) for side in grey.shape[::-1]]
        # A smear spoils one direction only.
        sharpness = float(detail(grey[::2, ::2], 1).min()) if min(grey.shape) > 8 else 0
        return cls(frame, cv2.resize(grey, size, interpolation=cv2.INTER_AREA), sharpness)


class _Picker:
    """Follows the view from the last frame taken."""

    def __init__(self, first: Frame) -> None:
        self.latest = first
        self._start_from(_Look.at(first))

    def _start_from(self, taken: _Look) -> None:
        self.taken, self.motion, self.is_lost = taken, np.eye(3), False
        self.last_look, self.ready = taken, list[_Look]()

    def offer(self, frame: Frame) -> Iterator[Frame]:
        before, self.latest = self.latest, frame
        if _tick(frame) != _tick(before):
            yield from self._follow(_Look.at(frame))

    def finish(self) -> list[Frame]:
        """The very last frame may be the only one to show some ground."""
        return [] if self.last_look is self.taken else [self.latest]

    def _follow(self, look: _Look) -> Iterator[Frame]:
        step, self.last_look = _step(self.last_look.grey, look.grey), look
        self.is_lost |= step is None
        self.motion = self.motion if step is None else step @ self.motion
        due = self._due(look)
        if due >= _NEARLY_DUE or self.ready:
            self.ready.append(look)
        if due >= 1:
            best = int(np.argmax([candidate.sharpness for candidate in self.ready]))
            taken, *later = self.ready[best:]
            yield taken.frame
            self._start_from(taken)
            for candidate in later:
                yield from self._follow(candidate)

    def _due(self, look: _Look) -> float:
        """From 0 for the same as the frame taken to 1 for overdue."""
        waited = look.frame.time_s - self.taken.frame.time_s
        size = np.array(look.grey.shape[::-1])
        # Both ways, since a zoom or a descent shows no new ground but shows it better.
        moved = np.array(
            [project(m, _GRID * size) for m in (self.motion, np.linalg.pinv(self.motion))]
        )
        changed = ((moved < 0) | (moved > size)).any(-1).mean(-1).max()
        return max(
            waited / (_LOST_WAIT_S if self.is_lost else _LONGEST_WAIT_S), changed / _NEW_GROUND
        )


def pick_frames(frames: Iterable[Frame | Damage]) -> Iterator[Frame | Damage]:
    """Starts with the first frame. Started again from any that it picked, it picks the same."""
    picker = None
    for frame in frames:
        if isinstance(frame, Damage):
            yield from picker.finish() if picker else []
            yield frame
            picker = None
        elif picker:
            yield from picker.offer(frame)
        else:
            picker = _Picker(frame)
            yield frame
    yield from picker.finish() if picker else []


def _tick(frame: Frame) -> int:
    return int(frame.time_s * _LOOKS_A_SECOND + 1e-6)


def _step(before: np.ndarray, after: np.ndarray) -> np.ndarray | None:
    """The homography between two frames in a row."""
    corners = cv2.goodFeaturesToTrack(before, 80, 0.01, 12) if before.shape == after.shape else None
    if corners is None:
        return None
    moved, is_found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, None, winSize=(13, 13))
    is_found = is_found.ravel() > 0
    if is_found.sum() < _LEAST_TRACKED:
        return None
    matrix, fits = cv2.findHomography(
        corners[is_found], moved[is_found], cv2.RANSAC, 1.5, maxIters=100
    )
    return (
        matrix
        if matrix is not None and fits.sum() >= max(_LEAST_TRACKED, len(corners) / 3)
        else None
    )
