"""Train, score and time one config, each in a process of its own, so that a crash costs only it."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmaerial.io.files import file_sha256, replacing
from mmaerial.io.store import fingerprint

_LONGEST_NAME = 80  # Windows limits a whole path to 260 characters.


class TrialFailed(Exception):
    pass


class Trial:
    """One config in one folder.

    Args:
        name: The start of the folder's name. It ends in a hash of all settings, so that other
            settings never meet old results.
        weights: Score these, and train nothing.
        minutes: Train for this long, instead of for the config's number of steps.
    """

    def __init__(
        self,
        parent: Path,
        name: str,
        config: Config,
        weights: Path | None = None,
        minutes: float | None = None,
    ) -> None:
        self.config = config.copy()
        self.config.work_dir = None
        key = fingerprint(self.config.to_dict(), weights and file_sha256(weights), minutes)
        readable = re.sub(r"[^\w.,=+-]+", "_", name)[:_LONGEST_NAME]
        self.folder = parent / f"{readable}-{key[:8]}"
        self.config.work_dir = str(self.folder)
        self.config.trial = {"weights": weights and str(weights), "minutes": minutes}

    def run(self, stage: str) -> dict[str, Any]:
        """The result of "train", "val", "test" or "time", from an earlier run if there is one."""
        result, log = self.folder / f"{stage}.json", self.folder / f"{stage}.log"
        if not result.exists():
            with replacing(self.folder / "trial.py") as temporary:
                self.config.dump(str(temporary))
            command = [sys.executable, "-m", "mmaerial.experiments.stages", stage, str(self.folder)]
            with log.open("w") as output:
                status = subprocess.run(command, stdout=output, stderr=subprocess.STDOUT).returncode
            if status != 0:
                last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise TrialFailed(f"{stage} ended with status {status}: {last_line[:200]} ({log})")
        return json.loads(result.read_bytes())

    def scores(self, split: str) -> dict[str, float]:
        """Train, and score on "val" or "test". A name keeps its metric's prefix if it must."""
        self.run("train")
        scores = self.run(split)
        short = {name.partition("/")[2]: value for name, value in scores.items()}
        return short if len(short) == len(scores) else scores
