"""A config's `inference` section, and the rest that is known about a trained detector."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from mmaerial.structures.records import ModelRecord, validated

if TYPE_CHECKING:
    from mmengine.config import Config

METADATA_KEY, ONNX_VERSION = "mmaerial", 1

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Score = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """docs/configs.md describes each key. Lengths are in the pixels that the network sees."""

    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="strings")

    tile: int = 1024
    overlap: int = 128
    score: Score = 0.3
    strong_score: Score = 0.9
    backend: Literal["torch", "onnx", "int8"] = "torch"
    half: bool = False
    thermal: bool | None = None

    scale: Positive = 1.0
    gsd: Positive | None = None
    trust_altitude: bool = True
    scales: Annotated[tuple[Positive, ...], Field(min_length=1)] = (1.0,)
    object_size: tuple[float, float] = (0, float("inf"))
    usual_size: Positive = 30
    enlarge: Annotated[float, Field(ge=1)] = 1
    enlarge_pixels: float = 0
    size_prior: Annotated[float, Field(ge=0)] = 0

    @classmethod
    def of(cls, config: Config) -> Self:
        place = f"{Path(config.filename or 'config').stem}: inference"
        return validated(cls, dict(config.get("inference", {})), place)


class Description(BaseModel):
    """An ONNX file holds this as JSON in its metadata."""

    version: int = ONNX_VERSION
    classes: tuple[str, ...] = ()
    settings: Settings
    record: ModelRecord = ModelRecord()
    architecture: str = ""  # a fingerprint of the config's `model`
    int8: bool = False
