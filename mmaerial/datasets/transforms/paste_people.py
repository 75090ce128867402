"""Put people on terrain where nobody was photographed."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform

from mmaerial.datasets.figures import draw_person, draw_stone
from mmaerial.datasets.posed_figures import draw_posed_person
from mmaerial.datasets.relief import smooth_noise
from mmaerial.datasets.transforms.paste import Cutout, add_objects, is_free, paste
from mmaerial.io.images import read_image
from mmaerial.io.sources import resize
from mmaerial.ops import as_rotated
from mmaerial.registry import DATASETS, TRANSFORMS

_CUTOUT_SIDE = 44
_SMALLEST_SOURCE = 26
_PER_IMAGE = 10
_POSED_FIGURES = 4000
_LEAST_CONTRAST = 35
_LEAST_PATTERN = 24
_BANKS: dict[str, list[Cutout]] = {}


@TRANSFORMS.register_module()
class PastePeople(BaseTransform):
    """Paste people cut from labelled data sets, drawn people, and decoys that are not labelled.

    Args:
        sources: Data set configs. Each is drawn from equally often.
        drawn: The share of people that are drawn figures.
        posed: The share of drawn figures that are solid and posed, not flat.
        most: The most people, and the most decoys, in one sample.
        length: The range of a person's longer side, in pixels.
        hidden: The share of people who are partly hidden, as by a bush or a boulder.
    """

    def __init__(
        self,
        sources: Sequence[dict] = (),
        drawn: float = 0.3,
        most: int = 3,
        length: tuple[float, float] = (15, 44),
        posed: float = 0,
        hidden: float = 0,
    ) -> None:
        self.sources, self.drawn, self.most, self.length = sources, drawn, most, length
        self.posed, self.hidden = posed, hidden

    @cached_property
    def _banks(self) -> list[list[Cutout]]:
        return [bank for source in self.sources if (bank := _bank_of(source))]

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image, taken = results["img"].copy(), as_rotated(results["gt_bboxes"]).numpy()
        random = np.random.RandomState(np.random.randint(2**31))
        sun = random.normal(0, 3, 2)
        people = []
        for is_person in np.repeat([False, True], random.randint(self.most + 1, size=2)):
            cutout = self._person(random) if is_person else self._decoy(image, random)
            shortest, longest = self.length
            length = shortest * (longest / shortest) ** random.triangular(0, 0.4, 1)
            cutout = _lit_like(_shrunk(cutout, length), image, random)
            if random.rand() < self.hidden:
                cutout = _partly_hidden(cutout, random)
            zoom = length / cutout.box[2:4].max()
            centre = random.uniform(8, np.array(image.shape[1::-1]) - 9)
            angle = random.uniform(0, 2 * np.pi)
            if not is_free([*centre, *cutout.box[2:4] * zoom, angle], taken):
                continue
            if is_person and not _stands_out(cutout, image, centre, length):
                continue
            shadow = sun * random.uniform(0.3, 1.5) if random.rand() < 0.6 else None
            box = paste(image, cutout, centre, angle, zoom, shadow)
            taken = np.vstack([taken, box], dtype=np.float32)
            people += [box] * int(is_person)
        results["img"] = image
        add_objects(results, people, [0] * len(people))
        return results

    def _person(self, random: np.random.RandomState) -> Cutout:
        if not self._banks or random.rand() < self.drawn:
            if random.rand() < self.posed:
                return _posed_figure(random.randint(_POSED_FIGURES))
            return draw_person(random)
        bank = self._banks[random.randint(len(self._banks))]
        person = bank[random.randint(len(bank))]
        # Few people were photographed, so change their clothes.
        channels = random.permutation(3) if random.rand() < 0.5 else range(3)
        return person._replace(pixels=person.pixels[..., [*channels, 3]])

    def _decoy(self, image: np.ndarray, random: np.random.RandomState) -> Cutout:
        """A stone, or ground in a person's outline, so that a seam proves nothing."""
        if random.rand() < 0.7:
            return draw_stone(random)
        shape = self._person(random)
        centre = random.uniform(0, image.shape[1::-1]).tolist()
        ground = cv2.getRectSubPix(image, shape.pixels.shape[1::-1], centre)
        return shape._replace(pixels=np.dstack([ground, shape.pixels[..., 3]]))


@cache
def _posed_figure(seed: int) -> Cutout:
    return draw_posed_person(np.random.RandomState(seed))


def _bank_of(source: dict) -> list[Cutout]:
    """Cutting takes seconds, so pipelines with the same source share its people."""
    if repr(source) not in _BANKS:
        _BANKS[repr(source)] = _cut_people(DATASETS.build(source))
    return _BANKS[repr(source)]


def _shrunk(cutout: Cutout, length: float) -> Cutout:
    """A warp alone would leave a small person jagged, and so easy to tell from the photo."""
    zoom = 1.3 * length / cutout.box[2:4].max()
    if zoom >= 1:
        return cutout
    pixels = cv2.resize(cutout.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    box = (cutout.box + [0.5, 0.5, 0, 0, 0]) * [zoom, zoom, zoom, zoom, 1] - [0.5, 0.5, 0, 0, 0]
    return Cutout(pixels, box, cutout.label)


def _lit_like(cutout: Cutout, image: np.ndarray, random: np.random.RandomState) -> Cutout:
    """Through haze, black cloth is no darker than the picture's deepest shade."""
    sample = image[::8, ::8].reshape(-1, 3)
    gain = np.clip(sample.mean() / 115, 0.7, 1.1) * random.uniform(0.85, 1.4)
    black = sample.min(0) * random.uniform(0.3, 1) + random.rand() * np.array([22, 8, 6])
    matrix = np.column_stack([np.diag([*gain * (1 - black / 255), 1]), [*black, 0]])
    return cutout._replace(pixels=cv2.transform(cutout.pixels, matrix))


def _partly_hidden(cutout: Cutout, random: np.random.RandomState) -> Cutout:
    """Up to half of it gives way to the ground, in patches from a twig's size to its own."""
    pixels = cutout.pixels.copy()
    cover = smooth_noise(pixels.shape, max(2, cutout.box[2:4].max() * random.rand()), random)
    is_opaque = pixels[..., 3] >= pixels[..., 3].max() / 2
    values: np.ndarray = cover[is_opaque]
    level = np.quantile(values, random.uniform(0.1, 0.5))
    pixels[..., 3] = pixels[..., 3] * (0.5 + 5 * (cover - level)).clip(0, 1)
    return cutout._replace(pixels=pixels)


def _stands_out(cutout: Cutout, image: np.ndarray, centre: np.ndarray, length: float) -> bool:
    """A label on someone who cannot be seen would teach false alarms."""
    colours = cutout.pixels[cutout.pixels[..., 3] > 230, :3]
    mean, deviation = cv2.meanStdDev(cv2.getRectSubPix(image, (int(length),) * 2, centre.tolist()))
    unlike = np.abs(colours - mean.T).max(1) > _LEAST_CONTRAST + deviation.mean()
    return bool(unlike.sum() > len(colours) / 4)


def _cut_people(dataset: Any) -> list[Cutout]:
    cutouts = []
    for index in range(len(dataset)):
        info = dataset.get_data_info(index)
        boxes = np.array([i["bbox"] for i in info["instances"] if not i["ignore_flag"]]).reshape(
            -1, 4
        )
        sides = boxes[:, 2:] - boxes[:, :2]
        large = boxes[(sides.max(1) >= _SMALLEST_SOURCE) & (sides.min(1) > 4)][:_PER_IMAGE]
        if len(large):
            image = read_image(info["img_path"])
            cutouts += [cutout for box in large for cutout in _grab(image, box)]
    return cutouts


def _grab(image: np.ndarray, box: np.ndarray) -> list[Cutout]:
    """Separate a person from the ground with GrabCut; nothing if the outline is implausible."""
    sides = box[2:] - box[:2]
    frame = np.round(sides + 0.5 * sides.max()).astype(int)
    zoom = _CUTOUT_SIDE / sides.max()
    pixels = cv2.getRectSubPix(image, frame.tolist(), ((box[:2] + box[2:]) / 2).tolist())
    size = np.round(frame * zoom).astype(int)
    pixels, sides = resize(pixels, (int(size[0]), int(size[1]))), sides * zoom
    rectangle = np.round([*(size - sides) / 2, *sides]).astype(int).tolist()
    mask = cv2.grabCut(pixels, None, rectangle, None, None, 2, cv2.GC_INIT_WITH_RECT)[0] % 2 * 255
    _, _, width, height = cv2.boundingRect(mask)
    if not 0.18 < (mask > 0).sum() / sides.prod() < 0.8 or max(width, height) < 0.65 * _CUTOUT_SIDE:
        return []
    # A plain black or white blob cannot be told from a shadow or a stone.
    colours = pixels[cv2.erode(mask, np.ones((3, 3))) > 0]
    if len(colours) == 0 or colours.std() < _LEAST_PATTERN:
        return []
    layer = np.dstack([pixels, cv2.GaussianBlur(mask, (3, 3), 0)])
    return [Cutout(layer, np.array([*(size - 1) / 2, *sides, 0]), 0)]
