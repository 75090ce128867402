"""Write derived files without losing what a user or a copy changed in them."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mmaerial.errors import InputError, WriteError
from mmaerial.io.files import get_file_version, write_file
from mmaerial.io.store import Store

# How our own files begin, in every release.
_SIGNATURES = {
    "detections.json": rb'^{"version": \d+, "model": {"name": ',
    "coco.json": rb'^{"info": {"description": ".*Detected by ',
    "review.html": rb"<title>mmaerial review</title>",
    "finds.csv": rb"find,label,score,status,review,",
    "finds.geojson": rb'^{"type": "FeatureCollection", "description": ".*Detected by ',
    "finds.kml": rb"<name>mmaerial finds</name>",
    "finds.gpx": rb'creator="mmaerial"',
}
# A search and a server may both write a file, and either may be killed in between.
_CHECKSUM_HISTORY = 8
_IMAGE_MANIFEST = "checksums.json"


def has_signature(path: Path) -> bool:
    """Check whether `path` begins as mmaerial's file of that name does."""
    with suppress(OSError), path.open("rb") as stream:
        return bool(re.search(_SIGNATURES.get(path.name, b""), stream.read(2048)))
    return False


def validate_no_user_files(directory: Path) -> None:
    for path in (directory / name for name in _SIGNATURES):
        if path.is_file() and not has_signature(path):
            raise InputError(f"{path}: mmaerial did not write it; use another --out")


class DerivedFiles:
    """The page, exports and labels. A version that mmaerial did not write is kept beside it."""

    def __init__(self, output_directory: Path) -> None:
        self.directory = output_directory
        self.warnings: list[str] = []
        self._checksums = Store(output_directory / ".review" / "checksums")
        self._versions: dict[str, object] = {}

    def write(self, name: str, content: str | bytes) -> None:
        content = content.encode(errors="replace") if isinstance(content, str) else content
        path, checksum = self.directory / name, _compute_checksum(content)
        existing = path.read_bytes() if path.is_file() else None
        history = stored if isinstance(stored := self._checksums.get(name), list) else []
        if existing and existing != content and _compute_checksum(existing) not in history:
            if not history and has_signature(path):  # An earlier release recorded no checksums.
                write_file(self.directory / ".review" / "migrated" / name, existing)
            else:
                self.warnings.append(_preserve_changed_file(path, existing))
        if checksum not in history:
            self._checksums.put([*history[1 - _CHECKSUM_HISTORY :], checksum], name)
        if existing != content:
            write_file(path, content)
        self._versions[name] = get_file_version(path)

    def is_unchanged(self) -> bool:
        """Check that no file was modified or deleted since this object wrote it."""
        versions = self._versions.copy()
        return all(get_file_version(self.directory / n) == v for n, v in versions.items())


def record_image_checksums(views: Path, paths: Iterable[Path]) -> None:
    """Add `paths` to the manifest in `views`, the directory below `crops/` of one image."""
    manifest = _read_manifest(views)
    for path in paths:
        name = path.relative_to(views.parents[1]).as_posix()
        manifest[name] = [_compute_checksum(path.read_bytes()), *(get_file_version(path) or ())]
    write_file(views / _IMAGE_MANIFEST, json.dumps(manifest))


def remove_damaged_images(views: Path) -> list[Path]:
    """Return the files of one image that are missing or changed, after moving the latter aside.

    A file is read only if its size or modification time differs from the manifest in `views`.
    """
    root, manifest, damaged, verified = views.parents[1], _read_manifest(views), [], []
    names = manifest or [f"crops/{views.name}/{p.name}" for p in views.glob("[!.]*.jpg")]
    for name in names:
        path, (checksum, *version) = root / name, manifest.get(name, [None, None])
        if version == list(get_file_version(path) or ()) or ".changed-" in path.name:
            continue
        content = path.read_bytes() if path.is_file() else b""
        is_jpeg = content.startswith(b"\xff\xd8") and content.endswith(b"\xff\xd9")
        if is_jpeg and checksum in (None, _compute_checksum(content)):
            verified.append(path)
            continue
        damaged.append(path)
        if content:
            _preserve_changed_file(path, content)
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise WriteError(f"{path}: cannot be replaced: {error.strerror}") from error
    if verified:
        record_image_checksums(views, verified)
    return damaged


def list_recorded_images(views: Path) -> list[Path]:
    return [views.parents[1] / name for name in _read_manifest(views)]


def _read_manifest(views: Path) -> dict[str, list]:
    """Return `[checksum, size, mtime_ns]` by relative path, without entries that are damaged."""
    try:
        entries = json.loads((views / _IMAGE_MANIFEST).read_bytes()).items()
    except OSError, ValueError, AttributeError:
        return {}
    return {
        name: value
        for name, value in entries
        if name.startswith((f"crops/{views.name}/", "annotated/"))
        and ".." not in re.split(r"[/\\]", name)
        and isinstance(value, list)
        and len(value) == 3
    }


def _preserve_changed_file(path: Path, content: bytes) -> str:
    copy = path.with_stem(f"{path.stem}.changed-{_compute_checksum(content)[:8]}")
    write_file(copy, content)
    return f"{path} was changed and has been rebuilt; the changed version is {copy.name}."


def _compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
