"""Measure registration, the sequence filter and geolocation against tie points on real flights.

A tie point file maps each flight's folder to pairs: {"a", "b", "points": [[xa, ya, xb, yb], ...]}.
"""

import argparse
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mmaerial.cli.scripts import run
from mmaerial.geo.earth import step_between
from mmaerial.geo.metadata import read_metadata
from mmaerial.io.configs import load_config
from mmaerial.io.listing import find_images
from mmaerial.io.store import Store
from mmaerial.io.tables import markdown_table
from mmaerial.registry import SEQUENCE
from mmaerial.search.survey import pose_cameras
from mmaerial.sequence.card import Card
from mmaerial.sequence.linking import describe_photo, link_photos
from mmaerial.sequence.neighbours import capture_order
from mmaerial.structures.records import Detection, ImageRecord, read_json

Row = dict[str, Any]
_PLANTINGS = 10
_SQUARE = 25 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def measure_flights(tie_points: Path) -> dict[str, list[Row]]:
    flights: Any = read_json(tie_points)
    tables: dict[str, list[Row]] = {"registration": [], "planted boxes": [], "positions": []}
    for name, pairs in flights.items():
        flight = _Flight(tie_points.parent / name, pairs)
        tables["registration"] += [
            {"flight": name} | flight.registration(m)
            for m in ("FeatureRegistration", "FFTRegistration")
        ]
        tables["planted boxes"] += [
            {"flight": name} | flight.planted_boxes(together) for together in (False, True)
        ]
        tables["positions"] += [{"flight": name} | row for row in flight.positions()]
    return tables


class _Flight:
    def __init__(self, folder: Path, pairs: list[dict]) -> None:
        paths = find_images([folder])
        self.paths = [paths[i] for i in capture_order(paths, [read_metadata(p) for p in paths])]
        index = {path.name: i for i, path in enumerate(self.paths)}
        self.pairs = [(index[p["a"]], index[p["b"]], np.array(p["points"])) for p in pairs]
        self.metadata = [read_metadata(path) for path in self.paths]
        self.photos = [ImageRecord(path=str(path), detections=[]) for path in self.paths]
        self.filter = SEQUENCE.build(load_config("sequence/dv").sequence_filter)
        self.links = link_photos(
            self.photos, self.metadata, self.filter.registrar, self.filter.ahead, Store(None)
        )

    def registration(self, method: str) -> Row:
        """Points of a pair that does not register count as not within the tolerance."""
        registrar = SEQUENCE.build({"type": method})
        describe = cache(lambda index: describe_photo(self.paths[index], registrar))
        errors, tolerances, registered = [], [], 0
        for a, b, points in self.pairs:
            if link := registrar.register(describe(a), describe(b)):
                places, tolerance = link.map(points[:, :2])
                errors += np.linalg.norm(places - points[:, 2:], axis=1).tolist()
                tolerances += tolerance.tolist()
                registered += 1
        total = sum(len(points) for *_, points in self.pairs)
        return {
            "method": method,
            "pairs": f"{registered} of {len(self.pairs)}",
            "points": total,
            "within_tolerance_%": float(100 * np.less_equal(errors, tolerances).sum() / total),
            "median_error_px": float(np.median(errors)) if errors else None,
            "median_tolerance_px": float(np.median(tolerances)) if errors else None,
        }

    def planted_boxes(self, together: bool) -> Row:
        """Each pair gets a true find at one tie point and a decoy at another: in turn, or all."""
        random, counts = np.random.default_rng(0), Counter[str]()
        rounds = [self.pairs] if together else [[pair] for pair in self.pairs]
        for pairs in rounds * _PLANTINGS:
            for photo in self.photos:
                photo.detections = []
            planted = [self._plant(*pair, random) for pair in pairs]
            self.filter.judge(self.photos, self.links, 0.9)
            for first, second, decoy in planted:
                counts["true_confirmed_%"] += first.find == second.find
                counts["true_demoted_%"] += "demoted" in (first.status, second.status)
                counts["decoys_demoted_%"] += decoy.status == "demoted"
        total = len(self.pairs) * _PLANTINGS
        row = {"planted": "all at once" if together else "in turn", "plantings": total}
        return row | {name: 100 * count / total for name, count in counts.items()}

    def _plant(
        self, a: int, b: int, points: np.ndarray, random: np.random.Generator
    ) -> list[Detection]:
        true, decoy = random.choice(points, 2, replace=False)
        boxes = [
            Detection(score=0.8, polygon=(place + _SQUARE).tolist())
            for place in (true[:2], true[2:], decoy[:2])
        ]
        for index, box in zip((a, b, a), boxes, strict=True):
            self.photos[index].detections.append(box)
        return boxes

    def positions(self) -> list[Row]:
        """How far apart a tie point's two ends land, each located from its own photo."""
        cameras: list[Any] = pose_cameras(Card(self.photos, self.metadata), self.links)
        rows = []
        for a, b, points in self.pairs:
            ends: list[Any] = [(cameras[a].locate(p[:2]), cameras[b].locate(p[2:])) for p in points]
            row: Row = {"pair": f"{self.paths[a].stem} {self.paths[b].stem}"}
            if notes := {end.note for pair in ends for end in pair if end.note}:
                rows.append(row | {"note": "; ".join(sorted(notes))})
                continue
            gaps = [abs(step_between(first[:2], second[:2])) for first, second in ends]
            radii = [min(end.radius_m for end in pair) for pair in ends]
            inside = 100 * float(np.less_equal(gaps, radii).mean())
            rows.append(
                row
                | {
                    "median_gap_m": float(np.median(gaps)),
                    "median_radius_m": float(np.median(radii)),
                    "within_radius_%": inside,
                }
            )
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tie_points", type=Path, help="tiepoints.json, beside the flights' folders")
    for title, rows in measure_flights(parser.parse_args().tie_points).items():
        print(f"{title}\n{markdown_table(rows)}")


if __name__ == "__main__":
    run(main)
