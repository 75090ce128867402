"""The event log of an output directory: the union, by event id, of all event files below it.

Each event is stored twice. `reviews/` holds append-only journals, which users exchange, so an older
copy can overwrite one. `.review/events/` holds immutable files named by their content, which no
copy can change. Each location is repaired from the other.
"""

import os
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from mmaerial.errors import WriteError
from mmaerial.io.files import get_file_version, write_file
from mmaerial.io.store import fingerprint
from mmaerial.review.entries import Entry
from mmaerial.review.event_files import (
    JOURNAL_HEADER,
    list_candidate_files,
    read_event_file,
    serialize_events,
)
from mmaerial.review.format_1 import reconciled

# A journal that changed is parsed again in full, so its length is bounded.
_MAX_JOURNAL_EVENTS = 1000
# This many small backup files are compacted into one.
_COMPACTION_FILE_COUNT = 50


class _ScannedFile(NamedTuple):
    version: object
    event_ids: frozenset[str]
    problem: str | None


def reviews_in(folder: Path) -> list[Entry]:
    """Return the events of all files below the output directory `folder`, writing nothing."""
    return reconciled(EventLog(folder).scan())


class Journal:
    """An append-only file with one event per line and a single writer."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "reviews"
        self._version: object
        self._rotate()

    def append(self, entries: Sequence[Entry]) -> None:
        """Return only once `entries` are on disk."""
        if self._event_count >= _MAX_JOURNAL_EVENTS or get_file_version(self.path) != self._version:
            self._rotate()  # A file that was overwritten may end in half a line.
        if self._version is None:
            write_file(self.path, JOURNAL_HEADER)
        try:
            with self.path.open("ab") as stream:
                stream.write(serialize_events(entries).encode())
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise WriteError(f"{self.path}: cannot be written: {error.strerror}") from error
        self._event_count += len(entries)
        self._version = get_file_version(self.path)

    def _rotate(self) -> None:
        self.path = self.folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:8]}.jsonl"
        self._event_count = 0
        self._version = None


class _Backup:
    """Immutable event files, each named by the hash of its content."""

    def __init__(self, output_directory: Path) -> None:
        self.folder = output_directory / ".review" / "events"
        self._uncompacted: dict[Path, str] = {}

    def append(self, entries: Sequence[Entry]) -> None:
        lines = serialize_events(entries)
        if len(self._uncompacted) < _COMPACTION_FILE_COUNT:
            self._uncompacted[self._write_lines(lines)] = lines
            return
        self._write_lines("".join(self._uncompacted.values()) + lines)
        for path in self._uncompacted:
            with suppress(OSError):  # Windows locks a file that is being copied.
                path.unlink()
        self._uncompacted = {}

    def _write_lines(self, lines: str) -> Path:
        path = self.folder / f"{fingerprint(lines)[:32]}.jsonl"
        write_file(path, JOURNAL_HEADER + lines, sync=True)
        return path


class EventLog:
    """`append` may run concurrently with `scan` and `repair`, which need a single caller."""

    def __init__(self, output_directory: Path) -> None:
        self.directory = output_directory
        self.problems: list[str] = []  # as of the last scan
        self._events: dict[str, Entry] = {}
        self._scanned_events: dict[str, Entry] = {}
        self._files: dict[Path, _ScannedFile] = {}
        self._replicas = Journal(output_directory), _Backup(output_directory)
        self._append_lock = Lock()

    def append(self, events: Sequence[Entry]) -> None:
        """Return only once `events` are on disk twice. The cost is independent of the log size."""
        with self._append_lock:
            for replica in self._replicas:
                replica.append(events)
            self._events |= {event.id: event for event in events}

    def scan(self) -> list[Entry]:
        """Parse the files that changed, and return every event seen so far."""
        events, files = self._events.copy(), {}
        backup_directory = self._replicas[1].folder
        # The first copy of an id wins, and only backups always have a checksum.
        paths = list_candidate_files(self.directory)
        for path in sorted(paths, key=lambda path: (path.parent != backup_directory, str(path))):
            version, scanned = get_file_version(path), self._files.get(path)
            if scanned is None or scanned.version != version or scanned.problem:
                parsed = read_event_file(path)
                for event in parsed.events:
                    events.setdefault(event.id, event)
                event_ids = frozenset(event.id for event in parsed.events)
                scanned = _ScannedFile(version, event_ids, parsed.problem)
            files[path] = scanned
        self._files, self._scanned_events = files, events
        self.problems = [f"{path}: {file.problem}." for path, file in files.items() if file.problem]
        with self._append_lock:
            self._events |= events
        return list(events.values())

    def repair(self, is_relevant: Callable[[Entry], bool]) -> None:
        """Write the events of the last scan to each replica that lacks an intact copy.

        Events that fail `is_relevant` are not copied, so deleting a file that belongs to another
        operation removes them.
        """
        for replica in self._replicas:
            missing = self._scanned_events.keys() - {
                event_id
                for path, file in self._files.items()
                if not file.problem and path.parent == replica.folder
                for event_id in file.event_ids
            }
            scanned = self._scanned_events.values()
            if events := [event for event in scanned if event.id in missing and is_relevant(event)]:
                with self._append_lock:
                    replica.append(events)
