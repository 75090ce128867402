"""`-m tests.stock_entry CONFIG WEIGHTS PICTURE OPTIONS` uses a config as a user of mmdet would.

It never imports mmaerial, and prints what each entry point gave as JSON.
"""

import json
import sys

import mmcv
from mmdet.apis import DetInferencer, inference_detector, init_detector
from mmengine.config import Config
from mmengine.runner import Runner

path, weights, picture, options = sys.argv[1:]
options = json.loads(options)

inferencer = DetInferencer(path, weights, device="cpu", show_progress=False)
drawn = inferencer(picture, out_dir=options["work_dir"])
model = init_detector(path, weights, device="cpu")
report = {"DetInferencer": drawn["predictions"][0]["bboxes"], **model.dataset_meta}
for name, image in (("file", picture), ("array", mmcv.imread(picture))):
    report[name] = inference_detector(model, image).pred_instances.bboxes.tolist()

config = Config.fromfile(path)
config.merge_from_dict(options | {"load_from": weights, "train_cfg.max_iters": 2})
runner = Runner.from_cfg(config)
runner.train()
print(json.dumps(report | {"val": runner.val(), "test": runner.test()}, default=float))
