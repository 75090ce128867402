"""Find, parse and serialize the files that hold review events: journals and page downloads."""

import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from mmaerial.review.entries import Entry
from mmaerial.review.format_1 import parse_format_1
from mmaerial.review.words import counted

FORMAT_VERSION = 2
JOURNAL_HEADER = json.dumps({"journal": "mmaerial", "version": FORMAT_VERSION}) + "\n"
_SNIFF_BYTES = 4096
_DOWNLOAD_START = re.compile(rb'^\W*("version"\s*:\s*\d+\s*,\s*)?"reviews"\s*:')
_JOURNAL_START = re.compile(rb'^\W*"journal"\s*:\s*"mmaerial"')
_EVENT_KIND = re.compile(rb'"kind"\s*:\s*"(accepted|rejected|open|mark|note|looked|undo)"')
_EVENT_FILE_NAME = re.compile(r"reviews.*\.json$|(\d{8}-\d{6}-[0-9a-f]{8}|[0-9a-f]{32}).*\.jsonl$")
_OBJECT_START = re.compile(r'\{(?=\s*")')
_VERSION = re.compile(r'"version"\s*:\s*(\d{1,9})')
# Images are too numerous to open, and exports quote notes, which must never parse as events.
_SKIPPED_SUFFIXES = (".jpg", ".jpeg", ".png", ".csv", ".gpx", ".kml", ".geojson", ".html")


class ParsedFile(NamedTuple):
    events: list[Entry]
    problem: str | None = None


def list_candidate_files(directory: Path, visited: set[Path] | None = None) -> Iterator[Path]:
    """Yield every file at any depth that could hold events, following directory symlinks."""
    visited = {directory.resolve()} if visited is None else visited
    with suppress(OSError), os.scandir(directory) as children:  # It may be deleted meanwhile.
        for child in children:
            name = child.name.lower()
            is_temporary = name.startswith(".") and ".part" in name
            if name == ".progress" or name.startswith("._") or is_temporary:
                continue
            if child.is_dir():
                if child.is_symlink():
                    if (target := Path(child).resolve()) in visited:
                        continue
                    visited.add(target)
                yield from list_candidate_files(Path(child), visited)
            elif not name.endswith(_SKIPPED_SUFFIXES) and child.is_file():
                yield Path(child)


def read_event_file(path: Path) -> ParsedFile:
    """Return the intact events of `path`. An unrelated file has no events and no problem."""
    try:
        if path.suffix.lower() == ".zip":
            return _read_archive(path)
        with path.open("rb") as stream:
            head = stream.read(_SNIFF_BYTES)
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _SNIFF_BYTES))
            tail = stream.read()
        is_event_file = _is_event_file(path, head, tail)
        return parse_events(path.read_bytes()) if is_event_file else ParsedFile([])
    except FileNotFoundError:
        return ParsedFile([])
    except (OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        return ParsedFile([], f"cannot be read, so any review events in it do not count: {error}")


def parse_events(content: bytes) -> ParsedFile:
    """Decode each event independently, so that damage costs only the events that it touches."""
    text = content.decode("utf-8-sig", "replace")
    events = [event for value in _decode_objects(text) if (event := _validate_event(value))]
    events = events or parse_format_1(text)
    intact = counted(len(events), "intact review event")
    if (version := _VERSION.search(text[:100])) and int(version[1]) > FORMAT_VERSION:
        problem = f"has format version {version[1]}; upgrade mmaerial to read more than {intact}"
        return ParsedFile(events, problem)
    if _is_intact(text, len(events)):
        return ParsedFile(events)
    return ParsedFile(events, f"is damaged; recovered {intact}. Delete the file to clear this")


def serialize_events(events: Iterable[Entry]) -> str:
    """Return one JSON line per event, each with a checksum."""
    values = (event.model_dump(exclude_defaults=True) for event in events)
    return "".join(
        json.dumps(value | {"crc": _compute_checksum(value)}, separators=(",", ":")) + "\n"
        for value in values
    )


def _is_event_file(path: PurePath, head: bytes, tail: bytes) -> bool:
    return bool(
        _EVENT_FILE_NAME.match(path.name.lower())
        or _DOWNLOAD_START.match(head)
        or _JOURNAL_START.match(head)
        or _EVENT_KIND.search(head + tail)
    )


def _read_archive(path: Path) -> ParsedFile:
    events, problem = [], None
    with zipfile.ZipFile(path) as archive:
        for member in map(PurePath, archive.namelist()):
            if ".json" in member.name.lower() and not member.name.startswith("._"):
                content = archive.read(member.as_posix())
                if _is_event_file(member, content[:_SNIFF_BYTES], content[-_SNIFF_BYTES:]):
                    parsed = parse_events(content)
                    events += parsed.events
                    problem = problem or (parsed.problem and f"{member} {parsed.problem}")
    return ParsedFile(events, problem)


def _decode_objects(text: str) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder()
    for start in _OBJECT_START.finditer(text):
        with suppress(ValueError, RecursionError):
            yield decoder.raw_decode(text, start.start())[0]


def _validate_event(value: dict[str, Any]) -> Entry | None:
    checksum = value.pop("crc", None)  # Downloads and journals of earlier releases have none.
    with suppress(ValueError):
        if "kind" in value and checksum in (None, _compute_checksum(value)):
            return Entry.model_validate(value)
    return None


def _compute_checksum(value: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(value, sort_keys=True).encode())


def _is_intact(text: str, event_count: int) -> bool:
    if "\0" in text:
        return False
    try:
        if _JOURNAL_START.match(text[:100].encode()):
            # A kill can truncate the last line, which was then never acknowledged.
            header, *lines, _unterminated = text.split("\n")
            json.loads(header)
            return event_count >= sum(bool(line.strip()) for line in lines)
        reviews = json.loads(text)["reviews"]
    except ValueError, LookupError, TypeError, RecursionError:
        return False
    if isinstance(reviews, dict):  # Format 1, whose keys need not all be boxes.
        return event_count >= sum(":" in key for key in reviews)
    return isinstance(reviews, list) and event_count == len(reviews)
