"""Reading and writing files so that errors name the file and no half-written file is left."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from mmaerial.errors import InputError, WriteError

PathLike = str | Path
# A folder that holds this file is mmaerial's own output, never input.
OUTPUT_MARKER = ".mmaerial-output"
_UNFINISHED = f".{'?' * 32}.part*"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once it is written whole."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.part{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        os.replace(temporary, path)
    except OSError as error:
        raise WriteError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def remove_unfinished(folder: Path) -> None:
    """Delete what a killed `replacing` left."""
    for path in folder.glob(_UNFINISHED):
        path.unlink(missing_ok=True)


def write_file(path: Path, content: str | bytes, sync: bool = False) -> None:
    """Replace `path` atomically. With `sync`, the content is flushed to the disk first."""
    with replacing(path) as temporary, temporary.open("wb") as stream:
        stream.write(content.encode(errors="replace") if isinstance(content, str) else content)
        if sync:
            stream.flush()
            os.fsync(stream.fileno())


def get_file_version(path: Path) -> tuple[int, int] | None:
    """Return the size and modification time of `path`, or None if it does not exist."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def claim_folder(folder: Path) -> None:
    """Mark a folder as output, unless it holds somebody else's files."""
    if folder.is_dir() and not (folder / OUTPUT_MARKER).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder}: holds files that mmaerial did not make; use another --out")
    if not (folder / OUTPUT_MARKER).exists():
        write_file(folder / OUTPUT_MARKER, "")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def file_sha256(path: Path) -> str:
    """Each stage of a search asks for it, so it is remembered until the file changes."""
    status = path.stat()
    return _sha256(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=2**17)
def _sha256(path: Path, *_version: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def natural_key(path: PathLike) -> list[int | str]:
    """Sort key that puts img2 before img10."""
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def walk_files(folder: Path, visited: set[Path] | None = None) -> Iterator[Path]:
    """Files at any depth, through links too, without hidden folders and mmaerial's output."""
    visited = set() if visited is None else visited
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}") from None
    for entry in entries:
        if not entry.is_dir():
            # macOS leaves a "._" resource fork beside each file on a memory card.
            if not entry.name.startswith("._") and not entry.match(_UNFINISHED):
                yield entry
        elif not entry.name.startswith(".") and not (entry / OUTPUT_MARKER).exists():
            yield from walk_files(entry, visited)
