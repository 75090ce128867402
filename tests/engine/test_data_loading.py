import torch
from mmengine.dataset import pseudo_collate

from mmaerial.engine.runner import AerialRunner
from tests.helpers import tiny_config


def test_workers_share_the_cache_and_deliver_the_same_batch(scenes, tmp_path):
    config = tiny_config(scenes, tmp_path, 1).train_dataloader
    config.update(num_workers=1, batch_size=3, sampler={"type": "DefaultSampler", "shuffle": False})
    load, boxes, *_, pack = config.dataset.pipeline
    config.dataset.pipeline = [load | {"cache_mb": 64}, boxes, pack]
    loader = AerialRunner.build_dataloader(config)
    assert len(loader.dataset.pipeline.transforms[0]._cache) == len(loader.dataset)
    batch, expected = next(iter(loader)), pseudo_collate([loader.dataset[i] for i in range(3)])
    assert torch.equal(batch["inputs"], torch.stack(expected["inputs"]))
    for sample, other in zip(batch["data_samples"], expected["data_samples"], strict=True):
        assert sample.metainfo == other.metainfo
        assert torch.equal(sample.gt_instances.bboxes.tensor, other.gt_instances.bboxes.tensor)
