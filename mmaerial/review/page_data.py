"""A review as the JSON that the page reads."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any

from mmaerial.io.store import fingerprint
from mmaerial.review.boxes import bounds_of, photo_id
from mmaerial.review.entries import Entry
from mmaerial.review.finds import Find, list_model_names
from mmaerial.review.layout import Layout, views_folder
from mmaerial.review.map_exports import Coverage
from mmaerial.review.notices import Notice, list_result_notices, list_review_notices
from mmaerial.review.pictures import OVERVIEW, TILE_SIDE
from mmaerial.review.state import ReviewState
from mmaerial.review.words import counted, grid_reference
from mmaerial.structures.records import ImageRecord, video_time

MAX_FINDS_SHOWN = 50_000
_TILE_NAME = re.compile(r"\d+-\d+-\d+\.jpg")
Json = dict[str, Any]


class PageData:
    def __init__(self, state: ReviewState, layout: Layout, coverage: Coverage) -> None:
        self.state, self.layout, self.coverage = state, layout, coverage
        # This run's photos in their order, each once, and then those of earlier runs.
        ids = dict.fromkeys(map(photo_id, state.results.images + state.earlier.images))
        self._index = {photo: index for index, photo in enumerate(ids)}
        current = set(map(photo_id, state.results.images))
        self._photos = [self._photo(state.photos[photo], photo in current) for photo in ids]

    @cached_property
    def _run_id(self) -> str:
        """Identifies the listed finds and images in a page on disk; a server overrides it."""
        return fingerprint(list(self._index), [find.id for find in self.state.detected])[:16]

    def whole(self) -> Json:
        state = self.state
        finds, result_notices = state.finds, list_result_notices(state.results, self.layout)
        shown = set(finds[:MAX_FINDS_SHOWN])
        if len(finds) > MAX_FINDS_SHOWN:
            summary = f"{counted(len(finds) - MAX_FINDS_SHOWN, 'find')} left off this page"
            result_notices.insert(0, Notice("left-off", "alarm", summary, ["See finds.csv."]))
        return {
            "run": self._run_id,
            "tileSide": TILE_SIDE,
            "models": [model.name for model in state.results.models],
            "firstNew": state.earlier.first_new,
            "photos": self._photos,
            "finds": [self._find(find) for find in state.detected if find in shown],
            "coverage": self.coverage,
            "resultNotices": [notice._asdict() for notice in result_notices],
            **self.changes(state.log.copy()),
        }

    def changes(self, entries: Sequence[Entry]) -> Json:
        """Return what `entries` alter, at a cost that depends only on them."""
        return {
            "entries": [self._entry(entry) for entry in entries],
            "undetected": [self._find(find) for find in self.state.list_undetected(entries)],
            "notices": [n._asdict() for n in list_review_notices(self.state, self.layout)],
        }

    def _entry(self, entry: Entry) -> Json:
        carried = self.state.carried.get(entry.id)
        return entry.model_dump(exclude_defaults=True) | ({"carried": carried} if carried else {})

    def _photo(self, image: ImageRecord, is_current: bool) -> Json:
        views = self.layout.folder / views_folder(image)
        files = os.listdir(views) if views.is_dir() else []
        overlaps = [
            [self._index[other], [value for row in matrix for value in row]]
            for other, matrix in (image.overlaps or {}).items()
            if other in self._index
        ]
        ground = image.ground and [
            [at and (round(at[0], 8), round(at[1], 8), round(at[2], 1)) for at in row]
            for row in image.ground
        ]
        return _without_none(
            id=photo_id(image),
            name=self.layout.title(image),
            time=None if image.time_s is None else video_time(image.time_s),
            model=None if image.error else image.model or self.state.results.model.name,
            flight=image.flight,
            file=PureWindowsPath(image.path).name,
            earlier=not is_current or None,
            size=image.width and [image.width, image.height],
            views=views_folder(image) if OVERVIEW in files else None,
            tiles=[name.removesuffix(".jpg") for name in files if _TILE_NAME.fullmatch(name)],
            error=image.error,
            poor=image.poorly_searched,
            scale=image.scale_note,
            taken=image.taken,
            thermal=image.thermal or None,
            place=None if image.lon is None else [image.lon, image.lat],
            ground=ground,
            overlaps=overlaps,
        )

    def _find(self, find: Find) -> Json:
        sightings = [
            _without_none(
                photo=self._index[photo_id(image)],
                bounds=bounds_of(key),
                polygon=[[round(x, 1), round(y, 1)] for x, y in detection.polygon],
                added=detection.status == "added" or None,
            )
            for image, detection, key in find.sightings
        ]
        best = find.best
        return _without_none(
            id=find.id,
            origin=find.origin,
            also=find.also or None,
            models=list_model_names(find, self.state.results) or None,
            label=best.label,
            score=best.score,
            status=best.status,
            reason=best.reason,
            place=None if best.lon is None else [best.lon, best.lat],
            radius=best.radius_m,
            mgrs=grid_reference(best),
            placeNote=best.position_note,
            sightings=sightings,
        )


def _without_none(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}
