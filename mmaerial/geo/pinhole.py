"""A camera and the plane of the ground before it, as one vector of numbers.

Places are (east, north, up) in metres. Functions take (..., STATE) states and broadcast.
"""

import numpy as np

from mmaerial.geo.metadata import PhotoMetadata

# The entries of a state. Angles are in radians. The plane lies exp(LOG_HEIGHT) below the camera
# and rises by SLOPE for each metre east and north. The focal length is in half diagonals.
EAST, NORTH, UP, YAW, BANK, PITCH, LOG_HEIGHT, SLOPE_EAST, SLOPE_NORTH = range(9)
LOG_FOCAL, DISTORTION, ROLL = 9, 10, 11
STATE = 12
PLACE, SLOPE = slice(EAST, UP + 1), slice(SLOPE_EAST, SLOPE_NORTH + 1)

# Ground further off than this many of the camera's heights counts as lying there.
FURTHEST_HEIGHTS = 20

# Stored (right, down) from upright (right, down), by EXIF orientation.
_TURNS = {
    2: [[-1, 0], [0, 1]], 3: [[-1, 0], [0, -1]], 4: [[1, 0], [0, -1]], 5: [[0, 1], [1, 0]],
    6: [[0, -1], [1, 0]], 7: [[0, -1], [-1, 0]], 8: [[0, 1], [-1, 0]],
}  # fmt: skip
# For a camera that states none.
_USUAL_FOCAL = 1.15

Size = tuple[int, int]


def tagged_state(photo: PhotoMetadata, size: Size) -> np.ndarray:
    """As the tags have it: one metre above level ground, and looking down if they do not say."""
    state = np.zeros(STATE)
    pitch = -90 if photo.pitch is None else photo.pitch
    state[[YAW, BANK, PITCH, ROLL]] = np.radians(
        [photo.yaw or 0, photo.bank or 0, pitch, photo.roll]
    )
    default_focal = _USUAL_FOCAL * photo.digital_zoom
    state[LOG_FOCAL] = np.log(2 * (photo.focal_px or 0) / np.hypot(*size) or default_focal)
    return state


def on_sensor(pixels: np.ndarray, photo: PhotoMetadata, size: Size) -> np.ndarray:
    """(n, 2) pixels of the upright picture as (right, down) from the centre, in half diagonals.

    A calibrated lens's distortion is removed.
    """
    centred = pixels - (np.array(size) - 1) / 2
    points = centred @ np.array(_TURNS.get(photo.orientation, np.eye(2)))
    if photo.calibration:
        points = photo.calibration.undistort_points(points)
    return points / (np.hypot(*size) / 2)


def in_picture(points: np.ndarray, photo: PhotoMetadata, size: Size) -> np.ndarray:
    """The inverse of `on_sensor`."""
    points = points * np.hypot(*size) / 2
    if photo.calibration:
        points = photo.calibration.distort_points(points)
    return points @ np.array(_TURNS.get(photo.orientation, np.eye(2))).T + (np.array(size) - 1) / 2


def undistorted(state: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points * (1 + state[..., DISTORTION, None, None] * (points**2).sum(-1, keepdims=True))


def axes(state: np.ndarray) -> np.ndarray:
    """(..., 3, 3) rows: the directions of the sensor's right, its down, and the lens's axis."""
    (cos_yaw, cos_bank, cos_pitch, cos_roll), (sin_yaw, sin_bank, sin_pitch, sin_roll) = (
        np.moveaxis(of(state[..., [YAW, BANK, PITCH, ROLL], None]), -2, 0)
        for of in (np.cos, np.sin)
    )
    ahead = np.concatenate([sin_yaw, cos_yaw, 0 * cos_yaw], -1)
    right, down = np.concatenate([cos_yaw, -sin_yaw, 0 * cos_yaw], -1), np.array([0, 0, -1])
    right, down = cos_bank * right + sin_bank * down, cos_bank * down - sin_bank * right
    ahead, down = cos_pitch * ahead - sin_pitch * down, cos_pitch * down + sin_pitch * ahead
    right, down = cos_roll * right + sin_roll * down, cos_roll * down - sin_roll * right
    return np.stack([right, down, ahead], -2)


def rays_through(state: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., n, 3) directions through (..., n, 2) sensor points, one metre long along the axis."""
    turned = axes(state)
    flat = undistorted(state, points) / np.exp(state[..., LOG_FOCAL, None, None])
    return flat @ turned[..., :2, :] + turned[..., 2:, :]


def nearness(state: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """(..., n): one over the length at which each ray meets the plane; below 0 if it never does."""
    closing = (rays[..., :2] @ state[..., SLOPE, None])[..., 0] - rays[..., 2]
    return closing / np.exp(state[..., LOG_HEIGHT, None])


def seen_at(state: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """(..., n, 2) undistorted sensor points of directions. Those behind the camera lie far out."""
    local = rays @ axes(state).swapaxes(-1, -2)
    focal = np.exp(state[..., LOG_FOCAL, None, None])
    return focal * local[..., :2] / np.maximum(local[..., 2:], 0.05)


def transferred(here: np.ndarray, there: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where `there` sees the ground at `points` of `here`, on the plane of `here`."""
    rays, baseline = rays_through(here, points), here[..., None, PLACE] - there[..., None, PLACE]
    return seen_at(there, rays + nearness(here, rays)[..., None] * baseline)


def triangulate_matches(
    source: np.ndarray, target: np.ndarray, matches: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Triangulate (..., n, 4) matches, each a sensor point of `source` and one of `target`.

    Returns:
        The (..., n, 3) rays of `source`, their (..., n) inverse depths, and the (..., n) lengths
        of the baseline perpendicular to the rays of `target`.
    """
    rays, other_rays = (
        rays_through(source, matches[..., :2]),
        rays_through(target, matches[..., 2:]),
    )
    other_rays /= np.linalg.norm(other_rays, axis=-1, keepdims=True)
    normals = np.cross((source - target)[..., None, PLACE], other_rays)
    squared_baselines = (normals**2).sum(-1)
    inverse_depths = -(np.cross(rays, other_rays) * normals).sum(-1) / squared_baselines.clip(1e-9)
    return rays, inverse_depths, np.sqrt(squared_baselines)
