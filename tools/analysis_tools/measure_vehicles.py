"""Score a shipped model of vehicles or of thermal frames as `mmaerial detect` runs it.

Pictures are resized or recoloured in memory, so the model gets no metadata.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from mmaerial.cli.scripts import import_stack, run

Picture = tuple[np.ndarray, list[dict]]  # pixels and a data set's `instances`


class Measure(NamedTuple):
    dataset: dict
    metric: dict = {"merge_classes": True}
    change: Callable[[Iterator[Picture]], Iterator[Picture]] = iter


def resized(factor: float) -> Callable:
    def change(pictures: Iterator[Picture]) -> Iterator[Picture]:
        method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
        for pixels, instances in pictures:
            shift = np.array([0.5, 0.5, 0, 0, 0])
            moved = [(i["bbox"] + shift) * ([factor] * 4 + [1]) - shift for i in instances]
            pixels = cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=method)
            yield pixels, [i | {"bbox": box} for i, box in zip(instances, moved, strict=True)]

    return change


def recoloured(palette: int | None) -> Callable:
    def change(pictures: Iterator[Picture]) -> Iterator[Picture]:
        for pixels, instances in pictures:
            yield 255 - pixels if palette is None else cv2.applyColorMap(pixels, palette), instances

    return change


def mosaic(pictures: Iterator[Picture]) -> Iterator[Picture]:
    """Up to 64 pictures of one size, eight to a row."""
    pieces = list(pictures)[:64]
    side = len(pieces[0][0])
    canvas = np.full((-(-len(pieces) // 8) * side, 8 * side, 3), 114, np.uint8)
    placed = []
    for index, (pixels, instances) in enumerate(pieces):
        top, left = (side * step for step in divmod(index, 8))
        canvas[top : top + side, left : left + side] = pixels
        placed += [i | {"bbox": np.add(i["bbox"], [left, top, 0, 0, 0])} for i in instances]
    yield canvas, placed


def measures(test: bool) -> dict[str, Measure]:
    """On the test splits, or on the ones for choosing settings."""

    def data(kind: str, root: str, **options: Any) -> dict:
        return {"type": f"mmaerial.{kind}Dataset", "data_root": f"data/{root}", **options}

    oirds = data("OIRDS", "oirds", split="test" if test else "val")
    vedai = data("VEDAI", "vedai", split=f"subset_{'test' if test else 'train'}.txt")
    visdrone = data("VisDroneVehicle", f"people/visdrone/{'test' if test else 'val'}")
    isaid = data("ISAID", "isaid", split="test" if test else "valid")
    hit_uav = data("HITUAV", "hit_uav", split="test" if test else "val")
    thermal = {"min_iou": {"person": 0.25}}
    return {
        "oirds": Measure(oirds),
        **{f"oirds-x{n}": Measure(oirds, change=resized(n)) for n in (0.35, 0.5, 2, 4)},
        "vedai": Measure(vedai),
        "vedai-mosaic": Measure(vedai, change=mosaic),
        "isaid": Measure(isaid),
        "isaid-classes": Measure(isaid, {}),
        "visdrone": Measure(visdrone, {"merge_classes": True, "horizontal": True, "min_iou": 0.3}),
        "hit-uav": Measure(hit_uav, thermal),
        "hit-uav-x2": Measure(hit_uav, thermal, resized(2)),
        "hit-uav-black-hot": Measure(hit_uav, thermal, recoloured(None)),
        "hit-uav-iron": Measure(hit_uav, thermal, recoloured(cv2.COLORMAP_INFERNO)),
        # No training picture had this one.
        "hit-uav-rainbow": Measure(hit_uav, thermal, recoloured(cv2.COLORMAP_RAINBOW)),
    }


def pictures_of(measure: Measure, every: int) -> Iterator[Picture]:
    from mmaerial.io.images import read_image
    from mmaerial.registry import DATASETS

    dataset = DATASETS.build(measure.dataset | {"test_mode": True})
    records = map(dataset.get_data_info, range(0, len(dataset), every))
    return measure.change((read_image(r["img_path"]), r["instances"]) for r in records)


def as_sample(detections: list, instances: list[dict], classes: tuple[str, ...]) -> dict:
    from mmaerial.structures.boxes import fit_box

    def part(boxes: list, labels: list[int]) -> dict:
        bboxes = torch.tensor(np.reshape(boxes, (-1, 5))).float()
        return {"bboxes": bboxes, "labels": torch.tensor(labels).long()}

    def labelled(ignored: bool) -> dict:
        chosen = [i for i in instances if i["ignore_flag"] == ignored]
        return part([i["bbox"] for i in chosen], [i["bbox_label"] for i in chosen])

    labels = [classes.index(d.label) for d in detections]
    found = part([fit_box(d.polygon) for d in detections], labels)
    found["scores"] = torch.tensor([d.score for d in detections])
    return {
        "pred_instances": found,
        "gt_instances": labelled(False),
        "ignored_instances": labelled(True),
    }


def score(samples: list[dict], measure: Measure, classes: tuple, threshold: float) -> dict:
    """AP over all scores; precision, recall and false alarms at the model's default one."""
    from mmaerial.evaluation.curves import Curve
    from mmaerial.registry import METRICS

    metric = METRICS.build({"type": "mmaerial.OrientedMetric", **measure.metric})
    metric.dataset_meta = {"classes": classes}
    scenes = list(map(metric.scene_of, samples))
    verdicts = [metric.judge(scene)[0] for scene in scenes]
    curves, curve = metric.class_curves(scenes, verdicts), Curve(scenes, verdicts)
    hits, false_alarms = curve.counts_at(threshold)
    strict = Curve(scenes, [scene.match(0.75)[0] for scene in scenes])
    return {
        "pictures": len(scenes),
        "objects": curve.num_gts,
        **{f"AP {name}".removesuffix(" object"): 100 * c.area() for name, c in curves.items()},
        "AP75": 100 * strict.area(),
        "precision": 100 * hits / max(hits + false_alarms, 1),
        "recall": 100 * hits / max(curve.num_gts, 1),
        "false alarms a picture": false_alarms / len(scenes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("measures", nargs="+", choices=list(measures(True)))
    parser.add_argument("--weights")
    parser.add_argument("--split", choices=["test", "val"], default="test")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth picture")
    arguments = parser.parse_args()
    import_stack()
    from mmaerial import AerialInferencer
    from mmaerial.io.tables import markdown_table

    # A model may skip more proposals at a higher score, so the default needs a run of its own.
    runs = [AerialInferencer(arguments.model, arguments.weights, score=s) for s in (0.01, None)]
    inferencer, rows = runs[0], []
    classes, threshold = inferencer.model.classes, inferencer.model.settings.score
    for name in arguments.measures:
        measure = measures(arguments.split == "test")[name]
        samples = [
            [as_sample(one(pixels).images[0].detections, instances, classes) for one in runs]
            for pixels, instances in pictures_of(measure, arguments.every)
        ]
        every, default = (
            score(list(part), measure, classes, threshold) for part in zip(*samples, strict=True)
        )
        areas = {key: value for key, value in every.items() if key.startswith("AP")}
        rows.append({"data": name} | default | areas)
    print(f"{arguments.model} on {inferencer.backend}\n{markdown_table(rows)}")


if __name__ == "__main__":
    run(main)
