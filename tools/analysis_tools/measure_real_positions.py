"""Measure positions and merged finds on real images against an OpenDroneMap reconstruction.

The dataset directory holds `images/`, `opensfm/reconstruction.json` and `odm_dem/dsm.tif`. The
ground truth of a pixel is where its ray, from OpenDroneMap's pose and lens, meets that surface.
It is computed with OpenCV and shares no geometry with mmaerial.
"""

import argparse
import json
import tempfile
from itertools import permutations
from pathlib import Path

import cv2
import numpy as np
import rasterio
from pyproj import Transformer
from scipy.ndimage import map_coordinates
from scipy.optimize import least_squares

from mmaerial.io.store import Store
from mmaerial.io.tables import markdown_table
from mmaerial.search.flight import search_flight
from mmaerial.search.survey import Survey
from mmaerial.sequence.card import Card
from mmaerial.sequence.displacement import DisplacementFilter
from mmaerial.structures.records import Detection, ImageRecord

_BOX_CORNERS = 8 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
_RAY_LENGTHS_M = np.arange(0, 500, 0.2)
_POINTS_PER_IMAGE = 45


class Reconstruction:
    """World points are (easting, northing, elevation) in the surface model's coordinate system."""

    def __init__(self, directory: Path) -> None:
        self.image_directory, self.dsm_path = directory / "images", directory / "odm_dem/dsm.tif"
        (self._data,) = json.loads((directory / "opensfm/reconstruction.json").read_text())
        self.names = sorted(path.name for path in self.image_directory.iterdir())
        with rasterio.open(self.dsm_path) as raster:
            self._elevations, self._to_cells = raster.read(1), ~raster.transform
            self._from_lon_lat = Transformer.from_crs(4326, raster.crs.to_wkt(), always_xy=True)
        reference = self._data["reference_lla"]
        easting, northing = self._from_lon_lat.transform(
            reference["longitude"], reference["latitude"]
        )
        self._offset = np.array([easting, northing, 0])
        (lens,) = self._data["cameras"].values()
        self.size = np.array([lens["width"], lens["height"]])
        scale = self.size.max()
        self._intrinsics = np.diag([lens["focal_x"] * scale, lens["focal_y"] * scale, 1])
        self._intrinsics[:2, 2] = (self.size - 1) / 2 + scale * np.array([lens["c_x"], lens["c_y"]])
        self._distortion = np.array([lens[name] for name in ("k1", "k2", "p1", "p2", "k3")])

    def locate_pixel(self, name: str, pixel: np.ndarray) -> np.ndarray | None:
        """Return the world point that `pixel` shows, or None outside the surface model."""
        rotation, translation = self._get_pose(name)
        ideal = least_squares(
            lambda xy: self._project_local(np.array([*xy, 1])) - pixel, np.zeros(2), method="lm"
        ).x
        direction = rotation.T @ [*ideal, 1] / np.hypot(1, np.linalg.norm(ideal))
        points = self._offset - rotation.T @ translation + _RAY_LENGTHS_M[:, None] * direction
        columns, rows = np.array(self._to_cells * points[:, :2].T) - 0.5
        surface = map_coordinates(self._elevations, [rows, columns], order=1, cval=np.nan)
        index = (points[:, 2] <= surface).argmax()
        return points[index] if index and np.isfinite(surface[index - 1]) else None

    def project_point(self, name: str, point: np.ndarray) -> np.ndarray | None:
        """Return the pixel that shows `point`, or None if it is out of frame or occluded."""
        rotation, translation = self._get_pose(name)
        pixel = self._project_local(rotation @ (point - self._offset) + translation)
        if not ((pixel >= 0) & (pixel < self.size)).all():
            return None
        visible = self.locate_pixel(name, pixel)
        return pixel if visible is not None and np.linalg.norm(visible - point) < 1 else None

    def sample_pixels(
        self, name: str, count: int, rng: np.random.Generator
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return `count` uniformly random pixels that have a ground truth, each with its point."""
        samples: list[tuple[np.ndarray, np.ndarray]] = []
        while len(samples) < count:
            pixel = rng.uniform(20, self.size - 20)
            if (point := self.locate_pixel(name, pixel)) is not None:
                samples.append((pixel, point))
        return samples

    def compute_error(self, detection: Detection, point: np.ndarray) -> float:
        if detection.lon is None or detection.lat is None:
            return np.inf
        return np.hypot(*self._from_lon_lat.transform(detection.lon, detection.lat) - point[:2])

    def _get_pose(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        shot = self._data["shots"][Path(name).stem]
        return cv2.Rodrigues(np.array(shot["rotation"]))[0], np.array(shot["translation"])

    def _project_local(self, point: np.ndarray) -> np.ndarray:
        zeros = np.zeros(3)
        pixels, _ = cv2.projectPoints(point[None], zeros, zeros, self._intrinsics, self._distortion)
        return pixels.ravel()


def make_detection(pixel: np.ndarray, label: str = "person") -> Detection:
    return Detection(label=label, score=0.8, polygon=(pixel + _BOX_CORNERS).tolist())


def measure_positions(
    truth: Reconstruction, output_directory: Path, dem: Path | None, seed: int
) -> np.ndarray:
    """Return (error, radius) rows for random pixels, each of which is detected in one image."""
    rng, points, images = np.random.default_rng(seed), list[np.ndarray](), []
    for name in truth.names:
        detections = []
        for pixel, point in truth.sample_pixels(name, _POINTS_PER_IMAGE, rng):
            detections.append(make_detection(pixel, str(len(points))).model_dump())
            points.append(point)
        images.append({"path": name, "detections": detections})
    (boxes := output_directory / "boxes.json").write_text(json.dumps({"images": images}))
    results = search_flight(
        truth.image_directory, output_directory / "out", boxes, progress=False, dem=dem
    )
    return np.array(
        [
            (truth.compute_error(detection, points[int(detection.label)]), detection.radius_m or 0)
            for image in results.images
            for detection in image.detections
        ]
    )


def measure_merges(truth: Reconstruction, seed: int) -> list[dict]:
    """Detect one point in two images, or two points: one where registration maps the other."""
    records = [ImageRecord(path=str(truth.image_directory / n), detections=[]) for n in truth.names]
    sequence_filter, rng = DisplacementFilter(), np.random.default_rng(seed)
    survey = Survey.of(Card.of(records), sequence_filter, None, Store(None), progress=False)
    images = survey.card.photos

    def is_merged(pixels: dict[int, np.ndarray]) -> bool:
        for index, image in enumerate(images):
            image.detections = [make_detection(pixels[index])] if index in pixels else []
        sequence_filter.judge(images, survey.links, strong_score=0)
        return len({images[index].detections[0].find for index in pixels}) == 1

    outcomes: dict[str, list[bool]] = {"one point": [], "two points, over 5 m apart": []}
    for source, target in permutations(range(len(images)), 2):
        if (link := survey.links.get((source, target))) is None:
            continue
        source_name, target_name = (Path(images[index].path).name for index in (source, target))
        for pixel, point in truth.sample_pixels(source_name, 300, rng):
            if (true_pixel := truth.project_point(target_name, point)) is not None:
                outcomes["one point"].append(is_merged({source: pixel, target: true_pixel}))
            (mapped,), (tolerance,) = link.map(pixel[None])
            other_pixel = mapped + rng.uniform(-0.7, 0.7, 2) * tolerance
            if not ((other_pixel >= 0) & (other_pixel < truth.size)).all():
                continue
            other_point = truth.locate_pixel(target_name, other_pixel)
            if other_point is not None and np.linalg.norm((other_point - point)[:2]) > 5:
                merged = is_merged({source: pixel, target: other_pixel})
                outcomes["two points, over 5 m apart"].append(merged)
    return [
        {"detections of": name, "pairs": len(merged), "merged": sum(merged)}
        for name, merged in outcomes.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="such as orthority's tests/data/odm")
    parser.add_argument("--seed", type=int, default=0, help="of the sampled pixels")
    arguments, rows = parser.parse_args(), []
    truth = Reconstruction(arguments.dataset)
    for dem in (None, truth.dsm_path):
        with tempfile.TemporaryDirectory() as directory:
            errors, radii = measure_positions(truth, Path(directory), dem, arguments.seed).T
        rows.append(
            {
                "dem": "yes" if dem else "no",
                "points": len(errors),
                "inside_radius": int((errors <= radii).sum()),
                "median_error_m": float(np.median(errors)),
                "p90_error_m": float(np.percentile(errors, 90)),
                "median_radius_m": float(np.median(radii)),
            }
        )
    print(markdown_table(rows))
    print(markdown_table(measure_merges(truth, arguments.seed)))


if __name__ == "__main__":
    main()
