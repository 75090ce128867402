"""What a card's pictures show of each other and of the ground, before anything is detected."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from mmaerial.errors import InputError
from mmaerial.geo.block import Ties
from mmaerial.geo.camera import Camera
from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.geo.poses import estimate_cameras
from mmaerial.io.store import Store
from mmaerial.sequence.card import Card
from mmaerial.sequence.displacement import DisplacementFilter
from mmaerial.sequence.exports import is_contained
from mmaerial.sequence.lenses import link_lenses
from mmaerial.sequence.linking import link_photos
from mmaerial.sequence.registration import Links, between

if TYPE_CHECKING:
    from mmaerial.geo.terrain import Terrain


@dataclass
class Survey:
    card: Card
    links: Links
    cameras: list[Camera | None]

    @classmethod
    def of(
        cls, card: Card, judge: DisplacementFilter, dem: Path | None, store: Store, progress: bool
    ) -> Self:
        terrain = None if dem is None else _open_terrain(dem, card)
        photos, metadata = card.photos, card.metadata
        links = link_photos(photos, metadata, judge.registrar, judge.ahead, store, progress)
        links |= link_lenses(photos, metadata, links)
        return cls(card, links, pose_cameras(card, links, terrain))

    def resolutions(self) -> dict[Path, float]:
        """Metres per pixel of the photos for which it is known, by the real ground."""
        posed = zip(self.card.paths, self.cameras, strict=True)
        return {path: gsd for path, camera in posed if camera and (gsd := camera.resolution())}


def pose_cameras(card: Card, links: Links, terrain: Terrain | None = None) -> list[Camera | None]:
    """An export takes its original's camera: after a crop, its own metadata is wrong."""
    originals = _find_originals(card, links)
    metadata = [
        PhotoMetadata() if photo.error or index in originals else card.metadata[index]
        for index, photo in enumerate(card.photos)
    ]
    sizes = [(photo.width or 1, photo.height or 1) for photo in card.photos]
    ties = {
        pair: Ties(link.tie_points(), link.fixed_tolerance / np.hypot(*link.size_b))
        for pair, link in links.items()
        if originals.keys().isdisjoint(pair)
    }
    flights = [photo.flight or 0 for photo in card.photos]
    cameras = estimate_cameras(metadata, sizes, ties, flights, terrain)
    for export, original in originals.items():
        if camera := cameras[original]:
            cameras[export] = camera.adapt_to_export(between(links, export, original).matrix)
    return cameras


def _find_originals(card: Card, links: Links) -> dict[int, int]:
    """Map the index of each export to that of the image with its fix, whole frame and most pixels.

    An original that is itself an export comes before the exports of it.
    """
    export_links = {pair: link for pair, link in links.items() if link.is_same_exposure}
    neighbours, cropped = defaultdict(list), set()
    for a, b in export_links:
        for index, other in ((a, b), (b, a)):
            neighbours[index].append(other)
            if not is_contained(between(links, other, index)):
                cropped.add(index)

    def get_rank(index: int) -> tuple[bool, bool, int, bool]:
        metadata, (width, height) = card.metadata[index], card.photos[index].size
        is_stored_as_portrait = (width < height) != (metadata.orientation in (5, 6, 7, 8))
        return not metadata.place, index in cropped, -max(width, height), is_stored_as_portrait

    originals: dict[int, int] = {}
    visited = set()
    for root in sorted(neighbours, key=get_rank):
        queue = [] if root in visited else [root]
        visited.add(root)
        for index in queue:
            exports = [other for other in neighbours[index] if other not in visited]
            originals |= dict.fromkeys(exports, index)
            visited.update(exports)
            queue += exports
    return originals


def _open_terrain(dem: Path, card: Card) -> Terrain:
    """A model of some other place is a slip that the user would want to hear of at once."""
    from mmaerial.geo.terrain import Terrain  # GDAL is slow to load

    terrain, places = Terrain(dem), [photo.place for photo in card.metadata if photo.place]
    if places and not any(terrain.around(place, 100) for place in places[:: len(places) // 50 + 1]):
        raise InputError(
            f"{dem}: has no elevations where the photos were taken, "
            f"around latitude {places[0][1]:.4f}, longitude {places[0][0]:.4f}"
        )
    return terrain
