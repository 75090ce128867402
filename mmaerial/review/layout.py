"""What photos, and the files in an output folder, are called."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PureWindowsPath

from mmaerial.io.files import PathLike
from mmaerial.io.store import fingerprint
from mmaerial.review.boxes import photo_id
from mmaerial.structures.records import ImageRecord, video_time


class Layout:
    def __init__(self, folder: Path, inputs: Sequence[PathLike]) -> None:
        self.folder, self._frames = folder, path_parts(folder / "frames")
        folders = [parts[:-1] for parts in map(path_parts, inputs) if not self._is_frame(parts)]
        self._shared = list(os.path.commonprefix(folders))
        self._short = cache(self._shorten)  # Each of a photo's finds asks for its name.
        self._ambiguous_titles: set[str] = set()

    def disambiguate_titles(self, records: Sequence[ImageRecord]) -> None:
        """Cards reuse file names, so make `title` append a hash where contents differ."""
        contents = {(self.title(r), r.sha256) for r in records if r.sha256}
        counts = Counter(title for title, _ in contents)
        self._ambiguous_titles = {title for title, count in counts.items() if count > 1}

    def name(self, record: ImageRecord) -> str:
        """Its path below the folder that holds all inputs; a frame's, below the output folder."""
        return self._short(record.path)

    def title(self, record: ImageRecord) -> str:
        """As `name`, but a frame is called by its video and time."""
        title = self.name(record)
        if record.video is not None:
            time = "" if record.time_s is None else f" at {video_time(record.time_s)}"
            title = self._short(record.video) + time
        is_ambiguous = record.sha256 and title in self._ambiguous_titles
        return f"{title} [{photo_id(record)[:6]}]" if is_ambiguous else title

    def picture(self, record: ImageRecord) -> str:
        return f"annotated/{fitting(self.name(record))}.jpg"

    def _is_frame(self, parts: list[str]) -> bool:
        return parts[: len(self._frames)] == self._frames

    def _shorten(self, path: str) -> str:
        parts = path_parts(path)
        if self._is_frame(parts):
            return "/".join(parts[len(self._frames) - 1 :])
        is_input = parts[: len(self._shared)] == self._shared
        return "/".join(parts[len(self._shared) :] if is_input else parts[-1:]).lstrip("/")


def views_folder(record: ImageRecord) -> str:
    """Named by the photo's content, so that no page can show another photo under its boxes."""
    return f"crops/{fingerprint(photo_id(record))[:16]}"


def path_parts(path: PathLike) -> list[str]:
    """Drive letters become folders, and ".." goes, so that no name leads out of the output."""
    windows = PureWindowsPath(path)  # The search may have run on another system.
    parts = windows.parts if windows.is_absolute() else Path(os.path.abspath(path)).parts
    return [part.strip("/\\:") for part in parts]


def fitting(name: str) -> str:
    """With room for a suffix within a file name's 255 bytes, and still unlike any other."""
    folder, slash, last = name.rpartition("/")
    if len(encoded := os.fsencode(last)) <= 200:
        return name
    return f"{folder}{slash}{encoded[:180].decode(errors='ignore')}-{fingerprint(last)[:12]}"
