"""Shipped weights. Each folder holds weights.safetensors, weights.onnx and its card, README.md."""

from pathlib import Path

_FOLDER = Path(__file__).parent
DETECTOR_CONFIGS = {
    "vehicles": "morpn_vehicles_open",
    "vehicles-dota": "morpn_vehicles_isaid",
    "people-starter": "rfccd_dino_people",
    "thermal": "morpn_thermal_hit_uav",
}
SHIPPED = (*DETECTOR_CONFIGS, "forest")


def shipped_weights(name: str) -> Path:
    return _FOLDER / name / "weights.safetensors"


def onnx_beside(weights: Path) -> Path:
    """Where tools/publish.py puts the whole model."""
    return weights.with_suffix(".onnx")


def find_weights(name_or_path: str) -> Path:
    """A file, or a shipped model by its name."""
    return shipped_weights(name_or_path) if name_or_path in SHIPPED else Path(name_or_path)


def model_card(name: str) -> Path:
    return _FOLDER / name / "README.md"
