"""Store an `Operation` in `.review/results/`, where it survives damage, kills and copies.

A snapshot is immutable, named by the hash of its content, and written twice. A copy over the
directory can therefore only add snapshots: an ancestor is ignored, and a fork is merged.
"""

import hashlib
import json
import platform
from contextlib import suppress
from pathlib import Path

from mmaerial.errors import InputError
from mmaerial.io.files import write_file
from mmaerial.io.store import fingerprint
from mmaerial.review.finds import group_finds, list_sightings
from mmaerial.review.numbering import Earlier
from mmaerial.review.operation import FORMAT_VERSION, Operation
from mmaerial.structures.records import Results, read_json, validated

_REPLICAS = ("a", "b")


class SnapshotStore:
    def __init__(self, output_directory: Path) -> None:
        self.output_directory = output_directory
        self.directory = output_directory / ".review" / "results"
        self.warnings: list[str] = []
        self._origin = fingerprint(platform.node(), output_directory.resolve())[:16]
        self._loaded_paths: list[Path] = []
        self._intact: set[Path] = set()
        self._head_ids: list[str] = []

    def has_changed(self) -> bool:
        """Check whether snapshots were added or deleted since the last `load` or `save`."""
        return self._list_paths() != self._loaded_paths

    def load(self) -> Operation | None:
        """Return the union of all intact snapshots, or None for a directory without results."""
        snapshots = self._read_snapshots()
        self._head_ids = self._select_heads(snapshots)
        if not self._head_ids:
            if self._loaded_paths:
                self.warnings.append(
                    f"{self.directory}: every copy is damaged; the results were read from "
                    "detections.json, which lacks the finds that only earlier runs detected."
                )
            return self._migrate()
        operation, *forks = (snapshots[head_id] for head_id in self._head_ids)
        for fork in forks:
            operation.merge_fork(fork)
            operation.ancestors = list(dict.fromkeys(operation.ancestors + fork.ancestors))
        return operation

    def load_existing(self) -> Operation:
        """As `load`, but raise InputError for a directory without results."""
        if (operation := self.load()) is None:
            advice = "Run the search again; its review events are kept."
            cause = f"{self.warnings[-1]} {advice}" if self.warnings else "name a run's --out"
            raise InputError(f"{self.output_directory}: has no results: {cause}")
        return operation

    def save(self, operation: Operation) -> str:
        """Write `operation` as the successor of what `load` read, and return its snapshot id."""
        operation.origin = self._origin
        content = _serialize(operation)
        if [_compute_id(content)] != self._head_ids:
            operation.ancestors = list(dict.fromkeys(operation.ancestors + self._head_ids))
            operation.lineage = operation.lineage + self._head_ids[:1]
            content = _serialize(operation)
        snapshot_id = _compute_id(content)
        paths = [self.directory / f"{snapshot_id}.{replica}.json" for replica in _REPLICAS]
        for path in paths:
            if path not in self._intact:
                write_file(path, content, sync=True)
        obsolete = set(self._loaded_paths) - set(paths)
        for path in obsolete:
            with suppress(OSError):  # Windows locks a file that is being read.
                if self._intact:
                    path.unlink()
                else:  # It is the only trace of those results.
                    path.replace(path.with_suffix(".damaged"))
        self._loaded_paths = sorted(paths + [path for path in obsolete if path.exists()])
        self._intact, self._head_ids = set(paths), [snapshot_id]
        return snapshot_id

    def _select_heads(self, snapshots: dict[str, Operation]) -> list[str]:
        """Return the ids to merge. The first continues this directory's own find numbers."""
        superseded = {ancestor for s in snapshots.values() for ancestor in s.ancestors}
        newest_first = sorted(snapshots, key=lambda i: (-len(snapshots[i].ancestors), i))
        heads = [i for i in newest_first if i not in superseded]
        own = next((i for i in newest_first if snapshots[i].origin == self._origin), None)
        if own is None:
            return heads
        # A head that merged `own` as a fork has renumbered its finds.
        base = next((i for i in heads if own in snapshots[i].lineage), own)
        return [base, *(i for i in heads if i != base)]

    def _list_paths(self) -> list[Path]:
        return sorted(path for path in self.directory.glob("[!.]*.json") if path.is_file())

    def _read_snapshots(self) -> dict[str, Operation]:
        self._loaded_paths, self._intact = self._list_paths(), set()
        snapshots = {}
        for path in self._loaded_paths:
            try:
                content = path.read_bytes()
            except FileNotFoundError:
                return self._read_snapshots()  # Another process has just saved its successor.
            if path.name.startswith(snapshot_id := _compute_id(content)):
                self._intact.add(path)
                if snapshot_id not in snapshots:
                    snapshots[snapshot_id] = _parse_snapshot(content, path)
        return snapshots

    def _migrate(self) -> Operation | None:
        """Read a directory of an earlier release, or one that was copied without `.review/`."""
        path, hidden = self.output_directory / "detections.json", self.directory.parent
        if not path.is_file():
            return None
        try:
            results = Results.load(path)
        except InputError as error:
            if "upgrade mmaerial" in str(error):
                raise
            self.warnings.append(f"{error}, and {self.directory} has no copy to rebuild it from.")
            return None
        earlier, features = Earlier(), {}
        try:
            if (path := hidden / "earlier.json").exists():
                earlier = validated(Earlier, read_json(path), path)
            if (path := hidden / "features.json").exists():
                features = content if isinstance(content := read_json(path), dict) else {}
        except InputError as error:
            self.warnings.append(f"{error}; it was skipped.")
        # Format 1 left the finds of `detect` unnumbered, and numbered them as `group_finds` does.
        numbers = {s.key: int(find.id) for find in group_finds(results) for s in find.sightings}
        for _, detection, key in list_sightings(results.images):
            detection.find, detection.features = numbers[key], features.get(key)
        earlier_numbers = map(earlier.get_number, list_sightings(earlier.images))
        earlier.next_number = max([0, *numbers.values(), *earlier_numbers, *earlier.joined]) + 1
        operation = Operation(results=results, earlier=earlier)
        operation.remove_earlier_finds()  # Those releases listed only the accepted ones.
        return operation


def _serialize(operation: Operation) -> bytes:
    return json.dumps(operation.model_dump(exclude_none=True), separators=(",", ":")).encode()


def _compute_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def _parse_snapshot(content: bytes, path: Path) -> Operation:
    data = json.loads(content)
    if data["version"] > FORMAT_VERSION:
        raise InputError(f"{path}: has format version {data['version']}; upgrade mmaerial")
    return validated(Operation, data, path)
