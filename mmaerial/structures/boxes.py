"""The box convention, and conversions to it.

A box is (cx, cy, w, h, angle) in pixels of the upright image. x runs right, y runs down, and
whole numbers are pixel centres. The angle is in radians, clockwise on screen from the x axis to
side w. Fitted boxes are le90: w >= h and the angle lies in [-pi/2, pi/2).
"""

import cv2
import numpy as np
from numpy.typing import ArrayLike


def fit_box(points: ArrayLike) -> np.ndarray:
    """The le90 rectangle of least area around (n, 2) points."""
    points = np.asarray(points, np.float64).reshape(-1, 2)
    origin = points.mean(0)  # OpenCV works in float32
    # Corners are the same in every OpenCV release; the range of its angle is not.
    corners = cv2.boxPoints(cv2.minAreaRect((points - origin).astype(np.float32))).astype(float)
    short, long = sorted([corners[1] - corners[0], corners[2] - corners[1]], key=np.linalg.norm)
    angle = (np.arctan2(long[1], long[0]) + np.pi / 2) % np.pi - np.pi / 2
    return np.array([*corners.mean(0) + origin, np.hypot(*long), np.hypot(*short), angle])


def box_corners(boxes: ArrayLike) -> np.ndarray:
    """(n, 5) boxes to (n, 4, 2) corners, clockwise on screen."""
    x, y, w, h, angle = np.asarray(boxes, np.float64).reshape(-1, 5).T[..., None]
    along, across = w * [-0.5, 0.5, 0.5, -0.5], h * [-0.5, -0.5, 0.5, 0.5]
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([x + along * cos - across * sin, y + along * sin + across * cos], -1)


def project(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Apply a 3x3 homography to (..., 2) points."""
    mapped = np.asarray(points, np.float64) @ matrix[:, :2].T + matrix[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


def jacobian(matrix: np.ndarray, point: np.ndarray) -> np.ndarray:
    """The 2x2 linear map that a homography is near a point."""
    origin, *steps = project(matrix, point + np.array([[0, 0], [1, 0], [0, 1]]))
    return (np.array(steps) - origin).T
