"""The files that follow the verdicts: the page, the lists of finds, and those to hand over."""

from collections.abc import Iterable
from pathlib import Path

from mmaerial.review import map_exports
from mmaerial.review.find_rows import find_row
from mmaerial.review.finds import Find
from mmaerial.review.layout import Layout
from mmaerial.review.map_exports import Coverage
from mmaerial.review.notices import about
from mmaerial.review.page_data import PageData
from mmaerial.review.state import ReviewState

HANDOVER = "handover"
Files = dict[str, str | bytes]  # by their paths below the output folder


class Exports:
    def __init__(self, state: ReviewState, folder: Path) -> None:
        self.state, images = state, state.results.images
        self.layout = Layout(folder, [image.video or image.path for image in images])
        self.layout.disambiguate_titles(images)
        self.coverage: Coverage = {"well": [], "poorly": []}
        if any(image.ground or image.footprint for image in images):
            from mmaerial.review.coverage import covered_ground  # shapely is slow to load

            self.coverage = covered_ground(images, folder)
        self.page = PageData(state, self.layout, self.coverage)
        self._about = about(state.results)

    def results(self) -> Files:
        return {"detections.json": self.state.results.to_json()}

    def accepted(self) -> Files:
        return self._lists(f"{HANDOVER}/accepted", self.state.list_accepted())

    def all_finds(self) -> Files:
        return self._lists("finds", self.state.finds)

    def searched_ground(self) -> Files:
        return {
            f"{HANDOVER}/searched.geojson": map_exports.coverage_to_geojson(
                self.coverage, self._about
            ),
            f"{HANDOVER}/searched.kml": map_exports.coverage_to_kml(self.coverage, self._about),
        }

    def _lists(self, stem: str, finds: Iterable[Find]) -> Files:
        rows = [find_row(find, self.state.results, self.layout) for find in finds]
        return {
            f"{stem}.gpx": map_exports.to_gpx(rows, self._about),
            f"{stem}.kml": map_exports.to_kml(rows, self._about),
            f"{stem}.geojson": map_exports.to_geojson(rows, self._about),
            f"{stem}.csv": map_exports.to_csv(rows),
        }
