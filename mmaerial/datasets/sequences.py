"""Any of our data sets as sequences of overlapping photos."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from mmengine.dataset import BaseDataset

from mmaerial.geo.metadata import read_metadata
from mmaerial.registry import DATASETS
from mmaerial.sequence.neighbours import capture_order


@DATASETS.register_module()
class SequenceDataset(BaseDataset):
    """Each folder of `dataset` is one sequence in capture order, or is cut into sets of `length`.

    The pipeline is that of `dataset`.
    """

    def __init__(self, dataset: dict, length: int | None = None, **kwargs: Any) -> None:
        self._source, self._length = DATASETS.build(dataset), length
        pipeline = self._source.pipeline.transforms
        super().__init__(
            metainfo=self._source.metainfo, pipeline=pipeline, test_mode=True, **kwargs
        )

    def load_data_list(self) -> list[dict]:
        folders = defaultdict(list)
        for index in range(len(self._source)):
            info = self._source.get_data_info(index)
            folders[Path(info["img_path"]).parent].append(info)
        records: list[dict] = []
        for folder, infos in folders.items():
            paths = [Path(info["img_path"]) for info in infos]
            for place, index in enumerate(capture_order(paths, [read_metadata(p) for p in paths])):
                sequence = f"{folder}#{place // self._length if self._length else 0}"
                records.append(infos[index] | {"sequence": sequence, "img_id": len(records)})
        return records
