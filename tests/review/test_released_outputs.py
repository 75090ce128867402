"""Output directories of earlier releases open whole.

Each `output_<commit>.json` holds the text files that `search` and `review` of that commit wrote for
two generated photos. The expected values are that commit's own `finds.csv`.
"""

import json
import shutil
from pathlib import Path

import pytest

from mmaerial.review.layout import views_folder
from mmaerial.review.live import LiveReview
from tests.helpers import square
from tests.review.kit import publish, record_of, rows_of

COLUMNS = "label", "status", "review", "lat", "lon", "radius_m", "sightings", "x", "y"
FORMAT_2_COLUMNS = "disputed", "notes", "reviewed_by", "reviewed_at", "title"


@pytest.mark.parametrize("commit", ["7d78555", "c124eb5"])
def test_released_directory_opens_whole_and_accumulates(commit, flight, out):
    files = json.loads(Path(__file__).with_name(f"output_{commit}.json").read_text())
    for name, content in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content.encode())
    for name in ("DJI_0000.JPG", "DJI_0001.JPG"):
        shutil.copy(flight / name, out / "annotated" / f"{name}.jpg")
    columns = COLUMNS + FORMAT_2_COLUMNS * (commit == "c124eb5")

    def read_finds():
        return {n: [row[c] for c in columns] for n, row in rows_of(out / "finds.csv").items()}

    expected = read_finds()
    assert len(expected) == 5
    for _ in range(2):
        live = LiveReview(out)
        live.write_exports()
        assert read_finds() == expected and live.problems + live.warnings == []
    assert (out / ".review" / "migrated" / "finds.csv").read_bytes() == files["finds.csv"].encode()
    for image in live.state.results.images:  # The originals are gone.
        assert (out / views_folder(image) / "overview.jpg").exists()
    if coverage := files.get("handover/searched.geojson"):
        assert (out / "handover" / "searched.geojson").read_text() == coverage

    publish(out, [record_of(flight / "DJI_0007.JPG", [square((50, 50))])])
    finds = read_finds()
    assert finds.pop("6")[2] == "open" and finds == expected
