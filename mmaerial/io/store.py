"""Finished work, kept so that a run can resume."""

import hashlib
import json
from pathlib import Path
from typing import Any

from mmaerial.io.files import file_sha256, write_file

# A smaller file is hashed in about the time that reading its stored hash takes.
_MIN_CACHED_HASH_BYTES = 2**18


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


class Store:
    """JSON values under keys that name everything a value depends on. Without a folder, empty."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, *key: object) -> Any:
        if self.folder is None:
            return None
        try:
            return json.loads((self.folder / fingerprint(*key)).read_bytes())
        except FileNotFoundError, ValueError:  # a power cut can leave an empty file
            return None

    def get_file_sha256(self, path: Path) -> str:
        """As `file_sha256`, but a later run does not read an unchanged file again."""
        status = path.stat()
        if status.st_size < _MIN_CACHED_HASH_BYTES:
            return file_sha256(path)
        key = "sha256", path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if not isinstance(sha256 := self.get(*key), str):
            self.put(sha256 := file_sha256(path), *key)
        return sha256

    def put(self, value: Any, *key: object) -> None:
        if self.folder is not None:
            write_file(self.folder / fingerprint(*key), json.dumps(value))
