"""The `mmaerial` scope. Each node is a child of MMEngine's root and imports its modules lazily."""

import re
from typing import Any

from mmengine import registry as roots
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.registry import Registry
from mmengine.runner.checkpoint import CheckpointLoader

from mmaerial.io.checkpoints import read_checkpoint
from mmaerial.stack import require_stack
from mmaerial.weights import SHIPPED, find_weights

require_stack()

# Lets configs inherit through `mmaerial::`.
MODULE2PACKAGE["mmaerial"] = "mmaerial"


def _node(root: Registry, package: str) -> Registry:
    return Registry(root.name, parent=root, scope="mmaerial", locations=[f"mmaerial.{package}"])


MODELS = _node(roots.MODELS, "models")
TASK_UTILS = _node(roots.TASK_UTILS, "models")
DATASETS = _node(roots.DATASETS, "datasets")
TRANSFORMS = _node(roots.TRANSFORMS, "datasets")
METRICS = _node(roots.METRICS, "evaluation")
HOOKS = _node(roots.HOOKS, "engine")
LOOPS = _node(roots.LOOPS, "engine")
PARAM_SCHEDULERS = _node(roots.PARAM_SCHEDULERS, "engine")
RUNNERS = _node(roots.RUNNERS, "engine")
# Registration methods and sequence filters have no counterpart in MMEngine.
SEQUENCE = Registry("sequence", scope="mmaerial", locations=["mmaerial.sequence.modules"])

# No modules of ours live here, but MMEngine warns about each registry that a default scope lacks.
for _root in vars(roots).values():
    if isinstance(_root, Registry) and "mmaerial" not in _root.children:
        _node(_root, "registry")


@CheckpointLoader.register_scheme(
    [r".*\.safetensors$", f"({'|'.join(map(re.escape, SHIPPED))})$"], force=True
)
def load_from_safetensors(filename: str, map_location: Any = None) -> dict[str, Any]:
    """Lets `init_detector`, `init_cfg` and the like open our files, and shipped models by name."""
    return read_checkpoint(find_weights(filename))
