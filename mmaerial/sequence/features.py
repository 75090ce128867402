"""The default registration: matched SIFT features, which bear rotation, zoom and parallax."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from mmaerial.sequence.registration import Description, Registration, Size
from mmaerial.structures.boxes import jacobian, project

_MOST_MATCHES_KEPT = 600


class FeatureRegistration:
    """
    Args:
        features: The most keypoints a photo.
        min_matches: Fewer matches on one plane than this is a failure.
    """

    def __init__(self, side: int = 800, features: int = 3000, min_matches: int = 14) -> None:
        self.side, self.features, self.min_matches = side, features, min_matches

    def describe(self, grey: np.ndarray, size: Size) -> Description:
        # Evening out the contrast gives bare and shaded ground its share of keypoints.
        even = cv2.createCLAHE(3, (8, 8)).apply(grey)
        sift = cv2.SIFT_create(self.features, contrastThreshold=0.02, enable_precise_upscale=True)
        keypoints, vectors = sift.detectAndCompute(even, None)
        vectors = vectors if keypoints else np.zeros((0, 128))
        points = np.reshape([keypoint.pt for keypoint in keypoints], (-1, 2))
        points = (points + 0.5) * size / grey.shape[::-1] - 0.5
        return {"points": points, "vectors": vectors.astype(np.uint8), "size": np.array(size)}

    def register(self, a: Description, b: Description) -> Registration | None:
        if min(len(a["points"]), len(b["points"])) < self.min_matches:
            return None
        i, j = _match(a["vectors"], b["vectors"])
        # SIFT gives one spot several keypoints; they must not count as separate evidence.
        matches = np.hstack([a["points"][i], b["points"][j]]).round(1)
        for side in (slice(0, 2), slice(2, 4)):
            matches = matches[np.unique(matches[:, side], axis=0, return_index=True)[1]]
        if len(matches) < self.min_matches:
            return None
        pixel = b["size"].max() / self.side
        matrix, on_plane = cv2.findHomography(
            matches[:, :2],
            matches[:, 2:],
            cv2.USAC_MAGSAC,
            4 * pixel,
            maxIters=5000,
            confidence=0.999,
        )
        if matrix is None or on_plane.sum() < self.min_matches:
            return None
        on_plane = on_plane.ravel() > 0
        if not _is_plausible(matrix, matches[on_plane], a["size"]):
            return None
        kept = matches[_with_parallax(matrix, matches, on_plane, pixel)]
        kept = kept[np.linspace(0, len(kept) - 1, min(len(kept), _MOST_MATCHES_KEPT)).astype(int)]
        # A homography's sign is free; `Registration.zoom` needs depth to be positive in view.
        matrix /= matrix[2] @ [*kept[:, :2].mean(0), 1]
        return Registration(matrix, tuple(a["size"].tolist()), tuple(b["size"].tolist()), kept)


def _match(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nearest neighbours by RootSIFT that pass Lowe's ratio test."""
    first, second = (
        np.sqrt(v / np.maximum(v.sum(1, dtype=np.float32), 1)[:, None]) for v in (a, b)
    )
    likeness = first @ second.T
    rows, nearest = np.arange(len(a)), likeness.argmax(1)
    best = likeness[rows, nearest]
    likeness[rows, nearest] = 0
    distinct = 1 - best < 0.82**2 * (1 - likeness.max(1))
    return rows[distinct], nearest[distinct]


def _is_plausible(matrix: np.ndarray, matches: np.ndarray, size: np.ndarray) -> bool:
    """No mirroring, wild zoom or squash, and matches that are not all on one spot or line."""
    centre = matches[:, :2].mean(0)
    local = jacobian(matrix, centre)
    most, least = np.linalg.svd(local, compute_uv=False)
    breadth = np.linalg.svd(matches[:, :2] - centre, compute_uv=False)[1] / len(matches) ** 0.5
    fits = np.linalg.det(local) > 0 and least > 0.25 and most < min(4, 2 * least)
    return bool(fits and breadth > 0.01 * size.max())


def _with_parallax(
    matrix: np.ndarray, matches: np.ndarray, on_plane: np.ndarray, pixel: float
) -> np.ndarray:
    """Add the matches above or below the plane that a neighbouring match bears out."""
    parallax = matches[:, 2:] - project(matrix, matches[:, :2])
    near = np.flatnonzero(np.linalg.norm(parallax, axis=1) < 100 * pixel)
    neighbours = near[KDTree(matches[near, :2]).query(matches[near, :2], 7)[1][:, 1:]]
    agree = np.linalg.norm(parallax[neighbours] - parallax[near, None], axis=2) < 5 * pixel
    kept = on_plane.copy()
    kept[near[agree.sum(1) >= 2]] = True
    return kept
