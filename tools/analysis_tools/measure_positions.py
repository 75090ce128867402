"""Measure how far finds lie from the truth on rendered flights, with and without a DEM."""

import argparse
import json
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from mmaerial.io.tables import markdown_table
from mmaerial.search.flight import search_flight
from tools.analysis_tools import rendered_flights as rendered
from tools.analysis_tools.rendered_flights import Hills, Shot

_SQUARE = 6 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
_FURTHEST_M = 250


def plant(shots: list[Shot], hills: Hills, random: np.random.Generator) -> np.ndarray:
    """(n, 3) things on the ground, three at random pixels of each photo."""
    things = []
    for shot in shots:
        points = shot.ground(random.uniform(0.03, 0.97, (3, 2)) * shot.size, hills)
        things.append(points[np.linalg.norm(points - shot.place, axis=1) < _FURTHEST_M])
    return np.vstack(things)


def errors_and_radii(
    folder: Path, shots: dict[str, Shot], things: np.ndarray, dem: Path | None = None
) -> np.ndarray:
    """Search the photos in `folder`/card for a perfect detector's boxes: a row for each find.

    Every other thing is detected in one photo only. A find without a position is infinitely far.
    """
    images, seen = [], set()
    for name, shot in shots.items():
        found = []
        for number, pixel in enumerate(shot.pixels(things)):
            if not np.isnan(pixel).any() and not (number % 2 and number in seen):
                found.append(
                    {"label": str(number), "score": 0.95, "polygon": (pixel + _SQUARE).tolist()}
                )
                seen.add(number)
        images.append({"path": name, "detections": found})
    (folder / "boxes.json").write_text(json.dumps({"images": images}))
    results = search_flight(
        folder / "card", folder / "out", folder / "boxes.json", progress=False, dem=dem
    )
    finds = {d.find: d for image in results.images for d in image.detections}.values()
    return np.array(
        [
            (rendered.metres_off(d.lon, d.lat, things[int(d.label)]), d.radius_m)
            if d.lon and d.lat and d.radius_m
            else (np.inf, 0)
            for d in finds
        ]
    )


def fly(
    folder: Path, maker: str, tilt: float, slope: float, seed: int, lines: int = 2
) -> list[np.ndarray]:
    """`errors_and_radii` of one flight in a random direction: without a DEM, and with one."""
    random = np.random.default_rng(seed)
    hills = Hills(slope, random.uniform(0, 360), swell=3)
    shots = rendered.two_lines(hills, tilt - 90, random.uniform(0, 360), lines)
    named = {f"{number}.jpg": shot for number, shot in enumerate(shots)}
    for (name, shot), tagged in zip(
        named.items(), rendered.as_measured(shots, random), strict=True
    ):
        rendered.write_photo(folder / "card" / name, shot.render(hills), tagged, maker)
    things = plant(shots, hills, random)
    return [
        errors_and_radii(folder, named, things, dem)
        for dem in (None, hills.write_dem(folder / "dem.tif"))
    ]


def _summary(flights: list[list[np.ndarray]]) -> dict[str, float]:
    row: dict[str, float] = {"flights": len(flights)}
    for name, parts in zip(("", "dem_"), zip(*flights, strict=True), strict=True):
        errors, radii = np.vstack(parts).T
        row[f"{name}finds"] = len(errors)
        row[f"{name}inside_%"] = float(100 * np.mean(errors <= radii))
        row[f"{name}median_error_m"], row[f"{name}median_radius_m"] = np.median(
            [errors, radii], 1
        ).tolist()
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first flight")
    parser.add_argument("--lines", type=int, default=2, choices=(1, 2), help="of five photos each")
    parser.add_argument("--makers", nargs="+", default=rendered.MAKERS, choices=rendered.MAKERS)
    arguments, groups = parser.parse_args(), defaultdict(list)
    cases = product(arguments.makers, (0, 30, 45), (0, 15, 30))
    for seed, (maker, tilt, slope) in enumerate(cases, arguments.seed):
        with tempfile.TemporaryDirectory() as folder:
            flight = fly(Path(folder), maker, tilt, slope, seed, arguments.lines)
        for group in (f"maker {maker}", f"tilt {tilt}", f"slope {slope}", "all"):
            groups[group].append(flight)
    print(markdown_table([{"": name} | _summary(groups[name]) for name in sorted(groups)]))


if __name__ == "__main__":
    main()
