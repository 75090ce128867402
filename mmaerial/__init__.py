"""Find vehicles and lost people in aerial images."""

from typing import Any

__version__ = "0.3.0"
__all__ = ["AerialInferencer", "__version__"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `mmaerial --help` is instant.
    if name == "AerialInferencer":
        from mmaerial.inference.inferencer import AerialInferencer

        return AerialInferencer
    raise AttributeError(f"module 'mmaerial' has no attribute {name!r}")
