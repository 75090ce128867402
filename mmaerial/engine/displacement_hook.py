"""Score a detector again after the sequence filter."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine.dist import all_gather_object, broadcast_object_list
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmrotate.structures.bbox import rbox2hbox

from mmaerial.errors import InputError
from mmaerial.geo.metadata import read_metadata
from mmaerial.io.store import Store
from mmaerial.io.tables import markdown_table
from mmaerial.ops import as_rotated
from mmaerial.registry import HOOKS, SEQUENCE
from mmaerial.sequence.displacement import DisplacementFilter
from mmaerial.sequence.linking import link_photos
from mmaerial.structures.boxes import box_corners, fit_box
from mmaerial.structures.records import Detection, ImageRecord


@HOOKS.register_module()
class DisplacementFilterHook(Hook):
    """Adds each test metric again as `filtered/...`, with demoted detections left out.

    The test loop scores a batch before any hook sees it, and a sequence may be spread over batches
    and ranks. So predictions are gathered, then filtered and scored when the test ends. Those below
    the config's `inference.score`, which a search would not report, take no part and stay.

    The filter is the config's `sequence_filter`, unless the hook is given one. With `variants`,
    each names changes to it and is scored as `filtered/NAME/...`.
    """

    def __init__(
        self, sequence_filter: dict | None = None, variants: dict[str, dict] | None = None
    ) -> None:
        self._own_filter, self._variants = sequence_filter, variants or {"": {}}
        self._samples: dict[int, dict] = {}

    def before_test_epoch(self, runner: Runner) -> None:
        base = dict(self._own_filter or runner.cfg.sequence_filter)
        self.filters = {
            name: SEQUENCE.build(base | dict(changes)) for name, changes in self._variants.items()
        }
        if "sequence" not in runner.test_dataloader.dataset.get_data_info(0):
            raise InputError(
                "DisplacementFilterHook needs the test set in a mmaerial.SequenceDataset"
            )

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any, outputs: Sequence[DetDataSample]
    ) -> None:
        self._samples |= {sample.img_id: sample.cpu().to_dict() for sample in outputs}

    def after_test_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        # By id, which also drops the samples that pad the last batch of each rank.
        samples = {key: s for part in all_gather_object(self._samples) for key, s in part.items()}
        self._samples = {}
        filtered: list[dict[str, float]] = [{}]
        if runner.rank == 0:
            rows = [{"": "detector"} | _by_last_name(metrics)]
            # The store lets the variants share their registrations.
            with TemporaryDirectory() as folder:
                for name, sequence_filter in self.filters.items():
                    prefix, store = f"filtered/{name}".rstrip("/"), Store(Path(folder))
                    own = [dict(samples[key]) for key in sorted(samples)]
                    for sequence in _sequences(runner, own):
                        _filter(sequence_filter, sequence, runner.cfg.get("inference", {}), store)
                    scores = _score(runner, own, prefix)
                    filtered[0] |= {f"{prefix}/{key}": value for key, value in scores.items()}
                    rows.append({"": name or "with the filter"} | _by_last_name(scores))
            rows[0] = {key: rows[0].get(key) for key in rows[-1]}
            runner.logger.info(f"Sequence filter\n{markdown_table(rows)}")
        broadcast_object_list(filtered)
        metrics |= filtered[0]


def _by_last_name(metrics: dict[str, float]) -> dict[str, Any]:
    return {key.rpartition("/")[2]: value for key, value in metrics.items()}


def _sequences(runner: Runner, samples: list[dict]) -> list[list[dict]]:
    sequences = defaultdict(list)
    for sample in samples:
        info = runner.test_dataloader.dataset.get_data_info(sample["img_id"])
        sequences[info["sequence"]].append(sample)
    return list(sequences.values())


def _filter(judge: DisplacementFilter, samples: list[dict], settings: dict, store: Store) -> None:
    """Replaces each sample's `pred_instances`."""
    judged = [
        (s["pred_instances"]["scores"] >= settings.get("score", 0.3)).nonzero()[:, 0]
        for s in samples
    ]
    photos = [_as_record(sample, rows) for sample, rows in zip(samples, judged, strict=True)]
    metadata = [read_metadata(Path(photo.path)) for photo in photos]
    links = link_photos(photos, metadata, judge.registrar, judge.ahead, store)
    judge.judge(photos, links, settings.get("strong_score", 0.9))
    for sample, rows, photo in zip(samples, judged, photos, strict=True):
        found, added = sample["pred_instances"], photo.detections[len(rows) :]
        keep = torch.ones(len(found["scores"]), dtype=torch.bool)
        keep[rows] = keep.new_tensor([d.status != "demoted" for d in photo.detections[: len(rows)]])
        boxes = torch.tensor(np.reshape([fit_box(d.polygon) for d in added], (-1, 5))).float()
        new = {
            "bboxes": rbox2hbox(boxes) if found["bboxes"].shape[-1] == 4 else boxes,
            "scores": found["scores"].new_tensor([d.score for d in added]),
            "labels": found["labels"].new_tensor([int(d.label) for d in added]),
        }
        sample["pred_instances"] = {k: torch.cat([found[k][keep], new[k]]) for k in new}


def _as_record(sample: dict, rows: torch.Tensor) -> ImageRecord:
    found = sample["pred_instances"]
    polygons = box_corners(as_rotated(found["bboxes"][rows]).numpy()).tolist()
    columns = found["labels"][rows].tolist(), found["scores"][rows].tolist(), polygons
    detections = [
        Detection(label=str(k), score=s, polygon=p) for k, s, p in zip(*columns, strict=True)
    ]
    return ImageRecord(path=sample["img_path"], detections=detections)


def _score(runner: Runner, samples: list[dict], folder: str) -> dict[str, float]:
    """On this rank alone, since `evaluate` would wait for the others."""
    scores: dict[str, float] = {}
    for metric in runner.test_evaluator.metrics:
        curves = getattr(metric, "out_dir", None)
        metric.out_dir = curves and Path(curves, folder)
        metric.process({}, samples)
        prefix = f"{metric.prefix}/" if metric.prefix else ""
        scores |= {prefix + k: v for k, v in metric.compute_metrics(metric.results).items()}
        metric.results.clear()
        metric.out_dir = curves
    return scores
