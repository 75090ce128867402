"""Run ONNX files on the CPU. ONNX Runtime starts without its telemetry."""

import os
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from mmaerial.errors import InputError
from mmaerial.io.progress import shares_cores, usable_cores


def _import_quietly() -> Any:
    """It reads the variable once, as it loads. The caller's environment stays as it was."""
    name = "ORT_DISABLE_TELEMETRY"
    before, os.environ[name] = os.environ.pop(name, None), "1"
    try:
        runtime = import_module("onnxruntime")
    finally:
        del os.environ[name]
        os.environ.update({} if before is None else {name: before})
    runtime.disable_telemetry_events()  # Windows has a channel of its own.
    return runtime


onnxruntime = _import_quietly()


class OnnxFile:
    """A call on its own uses all cores. Calls side by side use one each, which is faster."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        if content is None and not path.is_file():
            raise InputError(f"{path}: no such file")
        self.content = path.read_bytes() if content is None else content
        self._sessions: dict[int, Any] = {}
        self._starting = Lock()
        try:
            self.metadata: dict[str, str] = self._session().get_modelmeta().custom_metadata_map
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            raise InputError(f"{path}: damaged, or not an ONNX file ({error})") from None

    def run(self, **inputs: np.ndarray) -> list[np.ndarray]:
        return self._session().run(None, inputs)

    def _session(self) -> Any:
        threads = 1 if shares_cores.get() else usable_cores()
        with self._starting:
            if threads not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = threads
                # Waiting threads must leave the cores to whatever comes next.
                options.add_session_config_entry("session.force_spinning_stop", "1")
                options.log_severity_level = 3
                providers = ["CPUExecutionProvider"]
                self._sessions[threads] = onnxruntime.InferenceSession(
                    self.content, options, providers
                )
            return self._sessions[threads]
