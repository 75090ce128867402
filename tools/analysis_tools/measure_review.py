"""Time the review page and its server on a large generated search, in Chromium."""

import argparse
import base64
import hashlib
import math
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Page, sync_playwright

from mmaerial.datasets.scenes import draw_ground
from mmaerial.geo.earth import moved
from mmaerial.io.sources import ArraySource, resize
from mmaerial.io.tables import markdown_table
from mmaerial.review.boxes import box_key
from mmaerial.review.entries import Entry
from mmaerial.review.layout import views_folder
from mmaerial.review.output import OutputFolder
from mmaerial.review.pictures import write_views
from mmaerial.review.reviews import Journal
from mmaerial.structures.records import Detection, ImageRecord, Results

SIZE, GSD = (4000, 3000), 0.02
# Each resolves to milliseconds.
_VERDICT = """async () => {
  const { shownFor } = await import("page/viewer.js");
  const { on } = await import("page/events.js");
  const frame = () => new Promise(requestAnimationFrame);
  while (shownFor() < 600) await frame();
  const learned = new Promise((resolve) => on("learned", () => resolve(performance.now())));
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "r", bubbles: true }));
  while (!shownFor()) await frame();
  return [performance.now() - start, (await learned) - start];
}"""
_FRAMES = """async (step) => {
  const [times, move] = [[], new Function("n", step)];
  for (let n = 0; n < 90; n++) {
    move(n);
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, n) => time - times[n]);
}"""
_MOVES = {
    "A frame, scrolling the list": "document.getElementById('find-rows').scrollTop += 300",
    "A frame, zooming the map": "document.getElementById('map').dispatchEvent(new WheelEvent("
    "'wheel', { deltaY: n < 45 ? -20 : 20, clientX: 1250, clientY: 200 }))",
}


def generated_photo(index: int, columns: int, finds: int) -> ImageRecord:
    random, (row, column) = np.random.default_rng(index), divmod(index, columns)

    def place(x: float, y: float) -> tuple[float, float]:
        return moved((16.5, 43.5), complex(column * 40 + x * GSD, -row * 25 - y * GSD))

    detections = [
        Detection(
            label="person",
            score=round(random.uniform(0.1, 0.9), 4),
            polygon=[(x, y), (x + 50, y), (x + 50, y + 50), (x, y + 50)],
            features=base64.b64encode(random.bytes(256)).decode(),
            **dict(zip(("lon", "lat"), place(x, y), strict=True)),  # type: ignore[arg-type]
        )
        for x, y in (random.random((finds, 2)) * SIZE).round().tolist()
    ]
    xs, ys = (np.linspace(0, side - 1, 7) for side in SIZE)
    record = ImageRecord(path=f"DJI_{index:04d}.JPG", detections=detections)
    record.width, record.height = SIZE
    record.sha256 = hashlib.sha256(record.path.encode()).hexdigest()
    record.ground = [[(*place(x, y), 6) for x in xs] for y in ys]
    record.footprint = [place(xs[i], ys[j]) for i, j in ((0, 0), (6, 0), (6, 6), (0, 6))]
    record.lon, record.lat = place(xs[3], ys[3])
    return record


def write_search(folder: Path, photos: int, finds: int, verdicts: int) -> Callable[[], object]:
    """Returns the step that publishes it. All photos share one picture, under their own names."""
    columns = math.isqrt(photos)
    images = [generated_photo(index, columns, finds // photos) for index in range(photos)]
    output = OutputFolder(folder, [Path(image.path) for image in images])
    source = ArraySource(resize(draw_ground(1200, 900, np.random.RandomState(0)), SIZE))
    shared = folder / "crops" / "shared"
    write_views(shared, source, [d for image in images for d in image.detections])
    for image in images:
        (folder / views_folder(image)).symlink_to(shared)
    keys = [box_key(image, d) for image in images for d in image.detections][:verdicts]
    Journal(folder).append(
        [
            Entry(id=key, kind="rejected" if index % 50 else "accepted", boxes=[key])
            for index, key in enumerate(keys)
        ]
    )
    return lambda: output.publish(Results(images=images))


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def time_page(page: Page, url: str) -> dict[str, list[float]]:
    def open_page() -> None:
        page.goto(url)
        page.wait_for_selector("#photo[data-detail='1.00']")

    times = {"Opening the page, to the first find": [milliseconds(open_page)]}
    shown, learned = np.array([page.evaluate(_VERDICT) for _ in range(20)]).T.tolist()
    times["A verdict, to the next find's picture"] = shown
    times["A verdict, to saved and re-ranked"] = learned
    return times | {name: page.evaluate(_FRAMES, step) for name, step in _MOVES.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=1000)
    parser.add_argument("--finds", type=int, default=10_000)
    parser.add_argument("--verdicts", type=int, default=5000, help="that were given before")
    arguments = parser.parse_args()

    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        publish = write_search(Path(folder), arguments.photos, arguments.finds, arguments.verdicts)
        times = {"Publishing the search": [milliseconds(publish)]}
        command = [sys.executable, "-m", "mmaerial", "review", folder, "--no-browser", "--port=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1440, "height": 850}, bypass_csp=True)
                assert server.stdout is not None
                times |= time_page(page, server.stdout.readline().split()[-1])
            finally:
                server.kill()
    rows = [
        {"Step": step, "Median ms": round(np.median(values)), "Longest ms": round(max(values))}
        for step, values in times.items()
    ]
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
