"""A card's pictures in the order in which they were taken, sorted into flights."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Self

from mmaerial.geo.earth import step_between
from mmaerial.geo.metadata import PhotoMetadata, read_metadata
from mmaerial.io.listing import is_video
from mmaerial.io.store import Store
from mmaerial.sequence.neighbours import capture_order
from mmaerial.structures.records import ImageRecord

# A battery takes longer than this to change, and no drone flies faster or jumps further.
_LONGEST_PAUSE, _FASTEST_M_S, _GPS_JUMP_M = timedelta(minutes=4), 40, 60
_PANORAMA_ISSUE = "a panorama, whose projection distorts what the model looks for"
_DETECTED = (
    "width",
    "height",
    "sha256",
    "model",
    "scale",
    "scale_source",
    "scales",
    "detections",
    "error",
)


@dataclass
class Card:
    photos: list[ImageRecord]
    metadata: list[PhotoMetadata]

    @classmethod
    def of(cls, photos: Sequence[ImageRecord]) -> Self:
        """Fills in each record's flight and fix, from its tags or its video's subtitles.

        Appends an error record for each damaged SRT file.
        """
        known, srt_errors = _read_all(photos)
        listed_paths = {Path(photo.path) for photo in photos}
        error_records = [
            ImageRecord(path=str(path), error=message, detections=[])
            for path, message in srt_errors.items()
            if path not in listed_paths
        ]
        photos, known = [*photos, *error_records], known + [PhotoMetadata()] * len(error_records)
        order = capture_order([Path(photo.path) for photo in photos], known)
        card = cls([photos[index] for index in order], [known[index] for index in order])
        for photo, tags, flight in zip(
            card.photos, card.metadata, _flights(card.metadata), strict=True
        ):
            photo.flight = flight if tags.taken else None
            if tags.panorama:
                photo.poorly_searched = photo.poorly_searched or _PANORAMA_ISSUE
            if tags.place:
                photo.lon, photo.lat = (round(value, 7) for value in tags.place)
        return card

    @property
    def paths(self) -> list[Path]:
        return [Path(photo.path) for photo in self.photos]

    def take_detections(self, searched: Sequence[ImageRecord]) -> None:
        by_path = {photo.path: photo for photo in self.photos}
        for record in searched:
            photo = by_path[record.path]
            # Detection judges the regions again, for its model. Other causes stay.
            if photo.poor_regions or not photo.poorly_searched:
                photo.poorly_searched, photo.poor_regions = (
                    record.poorly_searched,
                    record.poor_regions,
                )
            for name in _DETECTED:
                if (value := getattr(record, name)) is not None:
                    setattr(photo, name, value)


def list_pictures(
    paths: Sequence[Path], out_dir: Path, store: Store, progress: bool
) -> list[ImageRecord]:
    """An empty record for each photo, and for each frame picked from a video."""
    photos = [ImageRecord(path=str(path), detections=[]) for path in paths if not is_video(path)]
    if videos := [path for path in paths if is_video(path)]:
        from mmaerial.sequence.frames import extract_frames  # FFmpeg is slow to load

        photos += extract_frames(videos, out_dir, store, progress)
    return photos


def _read_all(photos: Sequence[ImageRecord]) -> tuple[list[PhotoMetadata], dict[Path, str]]:
    """Return each record's metadata, and the error message of each damaged SRT file."""
    if not (videos := dict.fromkeys(p.video for p in photos if p.video and p.width)):
        return [read_metadata(Path(photo.path)) for photo in photos], {}
    from mmaerial.geo.footage import Footage

    footage = {video: Footage(Path(video)) for video in videos}
    metadata = [
        footage[photo.video].metadata(photo.time_s or 0, photo.size)
        if photo.video and photo.width
        else read_metadata(Path(photo.path))
        for photo in photos
    ]
    return metadata, {
        path: message for video in footage.values() for path, message in video.srt_errors.items()
    }


def _flights(metadata: Sequence[PhotoMetadata]) -> list[int]:
    """Numbers from 1. Two drones with the same tags are told apart by where they were."""
    numbers: list[int] = []
    airborne: dict[int, PhotoMetadata] = {}  # each flight's latest photo
    flights = 0
    for photo in metadata:
        airborne = {
            n: last for n, last in airborne.items() if _pause(last, photo) <= _LONGEST_PAUSE
        }
        gaps = {
            number: abs(step_between(last.place, photo.place)) if last.place and photo.place else 0
            for number, last in airborne.items()
            if last.drone == photo.drone
        }
        reachable = [
            number
            for number, gap in gaps.items()
            if gap <= _GPS_JUMP_M + _FASTEST_M_S * _pause(airborne[number], photo).total_seconds()
        ]
        flights += not reachable
        numbers.append(min(reachable, key=gaps.__getitem__, default=flights))
        airborne[numbers[-1]] = photo
    return numbers


def _pause(before: PhotoMetadata, after: PhotoMetadata) -> timedelta:
    """The longest that a flight allows, if it is unknown."""
    return after.taken - before.taken if before.taken and after.taken else _LONGEST_PAUSE
