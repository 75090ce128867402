"""The pictures of another data set, as ground without people."""

from typing import Any

from mmengine.dataset import BaseDataset

from mmaerial.datasets.base import instance
from mmaerial.registry import DATASETS


@DATASETS.register_module()
class BackgroundDataset(BaseDataset):
    """The pictures of `dataset`, a config. They must show nobody.

    What it labels is ignored: from far above, a red car looks like a person in a red jacket.
    """

    METAINFO = {"classes": ("person",)}

    def __init__(self, dataset: dict, **kwargs: Any) -> None:
        self.source = dataset
        super().__init__(**kwargs)

    def load_data_list(self) -> list[dict]:
        source = DATASETS.build(self.source)
        return [
            info | {"instances": [instance(i["bbox"], ignore=True) for i in info["instances"]]}
            for info in map(source.get_data_info, range(len(source)))
        ]
