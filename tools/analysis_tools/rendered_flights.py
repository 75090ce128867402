"""Photos and videos of generated hills with known truth, tagged as each maker does.

Its geometry shares no code with mmaerial's, so that it can check it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
import rasterio
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from pyproj import Transformer
from scipy.spatial.transform import Rotation

MAKERS = ("dji", "dji-mini", "autel", "skydio", "parrot", "sensefly", "untagged")
_TO_LON_LAT = Transformer.from_crs("+proj=aeqd +lon_0=16.5 +lat_0=43.5", 4326, always_xy=True)
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_START = datetime(2020, 6, 1, 12)
_TEXTURE_SIDE, _TEXTURE_GSD = 2048, 0.16
# The take-off point is this high above the sea, and the drone's altitudes are this much too high.
_TAKE_OFF_M, _DATUM_M = 400, 43


def lon_lat(point: np.ndarray) -> tuple[float, float]:
    return _TO_LON_LAT.transform(*point[:2])


def metres_off(lon: float, lat: float, point: np.ndarray) -> float:
    return math.dist(_TO_LON_LAT.transform(lon, lat, direction="INVERSE"), point[:2])


@dataclass(frozen=True)
class Hills:
    """A slope in degrees that rises towards a bearing, with swells of a height in metres."""

    slope: float = 0
    bearing: float = 0
    swell: float = 0

    def elevation(self, east: np.ndarray, north: np.ndarray) -> np.ndarray:
        """Above the take-off point."""
        uphill = east * math.sin(math.radians(self.bearing)) + north * math.cos(
            math.radians(self.bearing)
        )
        swells = np.sin(east / 23 + 1) * np.cos(north / 31) + 0.3 * np.sin((east + north) / 11)
        return uphill * math.tan(math.radians(self.slope)) + self.swell * swells

    def write_dem(self, path: Path, cell_m: float = 10) -> Path:
        """In degrees, above the sea."""
        step, side = cell_m / 111_000, round(2400 / cell_m)
        transform = rasterio.Affine(
            step, 0, 16.5 - step * side / 2, 0, -step, 43.5 + step * side / 2
        )
        lon, lat = transform * (np.mgrid[:side, :side][::-1] + 0.5)
        heights = (
            self.elevation(*_TO_LON_LAT.transform(lon, lat, direction="INVERSE")) + _TAKE_OFF_M
        )
        with rasterio.open(path, "w", "GTiff", side, side, 1, 4326, transform, "float32") as file:
            file.write(heights.astype(np.float32), 1)
        return path


@dataclass(frozen=True)
class Shot:
    """Metres from the take-off point, and degrees."""

    east: float
    north: float
    up: float
    yaw: float = 0
    pitch: float = -90
    roll: float = 0
    second: float = 0
    focal_35mm: float = 24
    size: tuple[int, int] = (800, 600)

    @property
    def place(self) -> np.ndarray:
        return np.array([self.east, self.north, self.up])

    def ground(self, pixels: np.ndarray, hills: Hills) -> np.ndarray:
        """(n, 3) points that (n, 2) pixels show; NaN for the sky."""
        right, down = ((pixels - (np.array(self.size) - 1) / 2) / self.focal_px).T
        rays = self.turn.apply(np.column_stack([np.ones_like(right), right, down]))
        rays = rays[:, [1, 0, 2]] * [1, 1, -1]
        lengths = np.zeros(len(rays))
        for _ in range(40):
            points = self.place + lengths[:, None] * rays
            gaps = points[:, 2] - hills.elevation(*points.T[:2])
            lengths = np.minimum(lengths + 0.65 * gaps, 3000)
        points[np.abs(gaps) > 0.02 * lengths] = np.nan
        return points

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) pixels of (n, 3) points; NaN outside the photo."""
        local = self.turn.inv().apply((points - self.place)[:, [1, 0, 2]] * [1, 1, -1])
        pixels = local[:, 1:] / local[:, :1] * self.focal_px + (np.array(self.size) - 1) / 2
        pixels[(local[:, 0] <= 0) | ((pixels < 0) | (pixels > self.size)).any(1)] = np.nan
        return pixels

    def render(self, hills: Hills, texture: np.ndarray | None = None) -> np.ndarray:
        coarse = np.mgrid[:49, :65][::-1].reshape(2, -1).T / [64, 48] * (np.array(self.size) - 1)
        texels = np.float32(self.ground(coarse, hills)[:, :2] / _TEXTURE_GSD).reshape(49, 65, 2)
        stretch = np.diag([64, 48] / (np.array(self.size) - 1.0)) @ np.eye(2, 3)
        texels = cv2.warpAffine(
            texels, stretch, self.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        texture = ground_texture() if texture is None else texture
        return cv2.remap(texture, np.nan_to_num(texels) % len(texture), None, cv2.INTER_LINEAR)

    @property
    def turn(self) -> Rotation:
        return Rotation.from_euler("ZYX", [self.yaw, self.pitch, self.roll], degrees=True)

    @property
    def focal_px(self) -> float:
        width, height = self.size
        return self.focal_35mm / 43.267 * math.hypot(width, max(height, 0.75 * width))


@cache
def ground_texture() -> np.ndarray:
    random, layers = np.random.default_rng(0), np.zeros((_TEXTURE_SIDE, _TEXTURE_SIDE), np.float32)
    for grain in (2, 4, 8, 16, 32, 64):
        noise = random.standard_normal((_TEXTURE_SIDE // grain,) * 2, np.float32)
        layers += cv2.resize(noise, layers.shape, interpolation=cv2.INTER_CUBIC)
    return cv2.convertScaleAbs(layers[..., None] * 15 + np.array([90, 125, 110], np.float32))


def two_lines(
    hills: Hills, pitch: float, yaw: float = 20, lines: int = 2, photos: int = 5
) -> list[Shot]:
    """There and back, level, 55 m above the highest ground beneath."""
    ahead = np.array([math.sin(math.radians(yaw)), math.cos(math.radians(yaw))])
    steps = [
        (line, n if line == 0 else photos - 1 - n) for line in range(lines) for n in range(photos)
    ]
    # Tilted cameras on the way back start beyond the ground that both lines see.
    beyond = 110 * math.tan(math.radians(90 + pitch))
    places = [
        ahead * (13 * n + beyond * line) + ahead[::-1] * [30, -30] * line for line, n in steps
    ]
    up = 55 + float(hills.elevation(*np.transpose(places)).max())
    return [
        Shot(place[0], place[1], up, yaw + 180 * line, pitch, second=2 * index + 15 * line)
        for index, (place, (line, _)) in enumerate(zip(places, steps, strict=True))
    ]


def as_measured(shots: list[Shot], random: np.random.Generator) -> list[Shot]:
    """With a drone's errors: each sensor has a bias for the flight, and noise for each photo."""
    names = "east", "north", "up", "yaw", "pitch", "roll"
    bias = random.normal(0, [1.5, 1.5, 1, 2.5, 0.7, 0.5])
    return [
        replace(
            shot,
            **{
                name: getattr(shot, name) + error
                for name, error in zip(
                    names, bias + random.normal(0, [0.6, 0.6, 0.3, 0.8, 0.3, 0.3]), strict=True
                )
            },
        )
        for shot in shots
    ]


def _xmp(maker: str, shot: Shot, more: dict) -> str:
    def described(prefix: str, namespace: str, **values: object) -> str:
        attributes = " ".join(f'{prefix}:{name}="{value}"' for name, value in values.items())
        return f'<rdf:Description xmlns:{prefix}="{namespace}" {attributes}/>'

    yaw, pitch, roll = (shot.yaw, shot.pitch, shot.roll) if maker != "dji-mini" else (0, 0, 0)
    gimbal = {"GimbalYawDegree": yaw, "GimbalPitchDegree": pitch, "GimbalRollDegree": roll}
    dji = described(
        "drone-dji",
        "http://www.dji.com/drone-dji/1.0/",
        **{"RelativeAltitude": shot.up} | gimbal | more,
    )
    pix4d = "Camera", "http://pix4d.com/camera/1.0"
    height = described(*pix4d, AboveGroundAltitude=f"{round(shot.up * 1000)}/1000")
    # Pix4D's angles are those of a body whose camera looks down.
    body = shot.turn * Rotation.from_euler("Y", 90, degrees=True)
    angles = described(
        *pix4d,
        **dict(zip(("Yaw", "Pitch", "Roll"), body.as_euler("ZYX", degrees=True), strict=True)),
    )
    fields = "".join(
        f"<s:{n}>{v}</s:{n}>" for n, v in (("Roll", roll), ("Pitch", pitch), ("Yaw", yaw))
    )
    return {
        "dji": dji,
        "dji-mini": dji,
        "autel": height + angles,
        "skydio": '<rdf:Description xmlns:s="https://www.skydio.com/drone-skydio/1.0/">'
        f'<s:CameraOrientationNED rdf:parseType="Resource">{fields}</s:CameraOrientationNED>'
        "</rdf:Description>",
        "parrot": height
        + described(
            "drone-parrot",
            "http://www.parrot.com/drone-parrot/1.0/",
            CameraYawDegree=yaw,
            CameraPitchDegree=pitch,
            CameraRollDegree=roll,
        ),
        "sensefly": described(
            "sensefly", "http://ns.sensefly.com/sensefly/1.0/", Height=shot.up, Heading=yaw
        ),
    }.get(maker, "")


def write_photo(
    path: Path,
    pixels: np.ndarray,
    tagged: Shot,
    maker: str = "dji",
    exif: dict | None = None,
    descriptions: str = "",
    **xmp: object,
) -> None:
    """`exif` and `xmp` add to its tags or replace them, and `descriptions` is further RDF."""
    tags, (lon, lat) = Image.Exif(), lon_lat(tagged.place)
    tags[Base.Make] = maker.partition("-")[0].upper()
    tags[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "N",
        GPS.GPSLatitude: (int(lat), 0, lat % 1 * 3600),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: (int(lon), 0, lon % 1 * 3600),
        GPS.GPSAltitude: tagged.up + _TAKE_OFF_M + _DATUM_M,
    }
    tags[IFD.Exif] = {
        Base.DateTimeOriginal: f"{_START + timedelta(seconds=tagged.second):%Y:%m:%d %H:%M:%S}",
        Base.FocalLengthIn35mmFilm: round(tagged.focal_35mm),
    } | (exif or {})
    packet = f'<rdf:RDF xmlns:rdf="{_RDF}">{_xmp(maker, tagged, xmp)}{descriptions}</rdf:RDF>'
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels[..., ::-1]).save(path, quality=90, exif=tags, xmp=packet.encode())


def write_video(path: Path, frames: Iterable[np.ndarray], rate: int, **x264: str) -> None:
    """H.264 with a key frame each second, and its index in front, so that a cut file opens."""
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream(
            "libx264", rate, {"preset": "ultrafast", "g": str(rate)} | x264
        )
        for number, pixels in enumerate(frames):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode())


def write_srt(path: Path, shots: list[Shot], rate: int) -> None:
    """A cue for each frame, as a Mavic 3 writes it: without gimbal angles."""
    cues = []
    for number, shot in enumerate(shots):
        times = (datetime.min + timedelta(seconds=(number + n) / rate) for n in (0, 1))
        span = " --> ".join(f"{time:%H:%M:%S,%f}"[:-3] for time in times)
        (lon, lat), taken = lon_lat(shot.place), _START + timedelta(seconds=number / rate)
        cues.append(
            f"{number + 1}\n{span}\n"
            f"{taken.isoformat(' ', 'milliseconds')}\n[focal_len: {shot.focal_35mm:.2f}] "
            f"[latitude: {lat:.6f}] [longitude: {lon:.6f}] [rel_alt: {shot.up:.3f}]\n"
        )
    path.write_text("\n".join(cues), encoding="utf-8")
