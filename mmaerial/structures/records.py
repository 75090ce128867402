"""Detections, and the file detections.json. Coordinates are pixels of the upright image."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from mmaerial.errors import InputError, WriteError
from mmaerial.io.files import PathLike, read_text, write_file

if TYPE_CHECKING:
    import shapely

FORMAT_VERSION = 1
_GROUND_SIDE = 7
Status = Literal["confirmed", "unconfirmed", "demoted", "added"]
ScaleSource = Literal["gsd", "scale", "georeferencing", "flight", "altitude", "search", "usual"]
_SCALE_SOURCES = {
    "gsd": "from the resolution given",
    "scale": "starting from the scale given",
    "georeferencing": "from its georeferencing",
    "flight": "from the height above ground that GPS and image motion give",
    "altitude": "from its altitude above the take-off point",
    "search": "by trying several, as its resolution is unknown",
    "usual": "the model's usual one, as its resolution is unknown",
}


class Detection(BaseModel):
    label: str = "object"
    score: Annotated[float, Field(ge=0, le=1)]
    polygon: Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(min_length=3)]
    status: Status | None = None
    reason: str | None = None  # for the status
    find: int | None = None
    lon: float | None = None
    lat: float | None = None
    radius_m: float | None = None
    position_note: str | None = None  # why the position is missing or rough
    # What the model's classifier saw, as int8 in base64. It is not written to detections.json.
    features: str | None = None

    @property
    def centre(self) -> np.ndarray:
        xs, ys = zip(*self.polygon, strict=True)
        return np.array([(min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2])

    @property
    def size(self) -> float:
        """The longer side of its upright bounds."""
        return max(max(values) - min(values) for values in zip(*self.polygon, strict=True))


class ImageRecord(BaseModel):
    path: str
    width: int | None = None
    height: int | None = None
    sha256: str | None = None
    registered: bool | None = None
    error: str | None = None  # set if, and only if, the image was not searched
    poorly_searched: str | None = None  # why finding nothing in it says little
    # By cause, the polygons that were not searched well: an outline, then holes, in pixels.
    # The rest was searched well. Without them, `poorly_searched` applies to the whole image.
    poor_regions: dict[str, list[list[list[tuple[float, float]]]]] | None = None
    taken: str | None = None  # ISO 8601, by the camera's clock
    camera: str | None = None  # the same for the photos of one body and lens
    thermal: bool | None = None
    flight: int | None = None  # the same for the photos of one drone between take-off and landing
    model: str | None = None  # the one that searched it
    video: str | None = None  # for a frame: the file that it was taken from
    time_s: float | None = None  # and how far into that file
    lon: float | None = None  # of the camera
    lat: float | None = None
    footprint: list[tuple[float, float]] | None = None  # (lon, lat) around the ground searched
    # (lon, lat, radius_m) at evenly spaced pixels from corner to corner, row by row; None where
    # the position is unknown. A wholly poor photo has this too, but no footprint.
    ground: list[list[tuple[float, float, float] | None]] | None = None
    # The 3 x 3 homography from its pixels to those of each photo that it overlaps, by `sha256`.
    overlaps: dict[str, list[list[float]]] | None = None
    scale: float | None = None  # the resizing that brought its objects to the model's size
    scale_source: ScaleSource | None = None
    scales: list[float] | None = None  # all at which it was looked at
    detections: list[Detection]

    @property
    def scale_note(self) -> str | None:
        """In words, such as "scale 0.5, from its georeferencing"."""
        return self.scale_source and f"scale {self.scale:.2g}, {_SCALE_SOURCES[self.scale_source]}"

    @property
    def size(self) -> tuple[int, int]:
        assert self.width is not None and self.height is not None
        return self.width, self.height

    @property
    def is_wholly_poor(self) -> bool:
        return self.get_good_region().is_empty if self.poor_regions else bool(self.poorly_searched)

    def get_good_region(self, causes: Iterable[str] | None = None) -> shapely.Geometry:
        """The pixels outside the `poor_regions` of `causes`, by default of all."""
        import shapely  # slow to load

        regions = self.poor_regions or {}
        polygons = [
            shapely.make_valid(shapely.Polygon(outline, holes))
            for cause in (regions if causes is None else causes)
            for outline, *holes in regions.get(cause, [])
        ]
        bounds = shapely.box(-0.5, -0.5, self.size[0] - 0.5, self.size[1] - 0.5)
        return bounds.difference(shapely.union_all(polygons))

    def ground_pixels(self) -> np.ndarray:
        """The (n, 2) pixels whose places `set_ground` takes."""
        xs, ys = (np.linspace(0, side - 1, _GROUND_SIDE) for side in self.size)
        return np.stack(np.meshgrid(xs, ys), 2).reshape(-1, 2)

    def set_ground(self, places: list[tuple[float, float, float] | None]) -> None:
        self.ground = [places[at : at + _GROUND_SIDE] for at in range(0, len(places), _GROUND_SIDE)]

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """One bad picture becomes "not searched" and the run goes on."""
        try:
            yield
        except WriteError:
            raise
        except MemoryError:
            self.error = "there is not enough memory for it"
        except (InputError, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            self.error = cause.removeprefix(f"{self.path}: ")


class ModelRecord(BaseModel):
    name: str = "imported"
    sha256: str | None = None
    measured: str | None = None
    strong_score: float | None = None  # from here on a detection is never demoted


class Results(BaseModel):
    version: int = FORMAT_VERSION
    model: ModelRecord = ModelRecord()
    other_models: list[ModelRecord] | None = None  # those that took photos of another kind of light
    images: list[ImageRecord]

    @property
    def models(self) -> list[ModelRecord]:
        return [self.model, *(self.other_models or [])]

    @property
    def not_searched(self) -> list[ImageRecord]:
        return [image for image in self.images if image.error is not None]

    @property
    def poorly_searched(self) -> list[ImageRecord]:
        return [image for image in self.images if image.poorly_searched and image.error is None]

    @property
    def scale_notes(self) -> list[tuple[str, int]]:
        """Each `scale_note` with the number of pictures that have it, the commonest first."""
        return Counter(filter(None, (image.scale_note for image in self.images))).most_common()

    def to_json(self) -> str:
        features = {"images": {"__all__": {"detections": {"__all__": {"features"}}}}}
        return json.dumps(self.model_dump(exclude_none=True, exclude=features))

    def save(self, path: PathLike) -> None:
        write_file(Path(path), self.to_json())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        data = read_json(Path(path))
        version = data.get("version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(f"{path}: has format version {version}; upgrade mmaerial to read it")
        return validated(cls, data, path)


def video_time(seconds: float) -> str:
    """As a player shows it, such as 1:05.2."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def read_json(path: Path) -> object:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None


def validated[T: BaseModel](kind: type[T], data: object, path: PathLike) -> T:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        raise InputError(f"{path}: at {place}: {first['msg']}") from None
