import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import shapely
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import RotatedBoxes
from shapely import affinity

from mmaerial.datasets.generated_flight import PHOTO_SIZE, ground_to_photo, two_lines, write_photo
from mmaerial.datasets.scenes import draw_car, draw_ground
from mmaerial.datasets.transforms.paste import paste
from mmaerial.io.configs import load_config
from mmaerial.structures.boxes import project

ROOT = Path(__file__).parents[1]
SHOTS = two_lines()
CARS = [(300, 500), (540, 600), (800, 420), (250, 760)]


def shape(box):
    """A box as shapely builds it, without any of our geometry."""
    x, y, w, h, angle = map(float, box)
    upright = shapely.box(-w / 2, -h / 2, w / 2, h / 2)
    return affinity.translate(affinity.rotate(upright, angle, (0, 0), use_radians=True), x, y)


def true_iou(a, b):
    a, b = shape(a), shape(b)
    shared = shapely.intersection(a, b, grid_size=1e-9).area
    return shared / (a.area + b.area - shared) if shared else 0.0


def random_boxes(count, field, seed=0, sides=(4, 50)):
    random = np.random.default_rng(seed)
    columns = random.uniform(0, field, (count, 2)), random.uniform(*sides, (count, 2))
    return torch.tensor(np.column_stack([*columns, random.uniform(-3.2, 3.2, count)])).float()


def sample_with(boxes, side=128, box_type="rbox"):
    def instances(rows):
        rotated = RotatedBoxes(torch.as_tensor(rows, dtype=torch.float32).reshape(-1, 5))
        labels = torch.zeros(len(rotated), dtype=torch.long)
        return InstanceData(bboxes=rotated.convert_to(box_type), labels=labels)

    shapes = {"img_shape": (side, side), "ori_shape": (side, side), "scale_factor": (1.0, 1.0)}
    return DetDataSample(
        metainfo=shapes, gt_instances=instances(boxes), ignored_instances=instances([])
    )


def tiny_config(scenes, work_dir, steps, **options):
    settings = {
        "work_dir": str(work_dir),
        "train_dataloader.dataset.data_root": str(scenes / "train"),
        "test_dataloader.dataset.data_root": str(scenes / "test"),
        "train_cfg.max_iters": steps,
        "log_level": "WARNING",
    }
    return load_config("morpn_demo", settings | options)


def run_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)


def torchrun(*arguments):
    """As two nodes on loopback, with one process each. Returns what the first gave."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = "--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"

    def node(rank):
        launcher = "-m", "torch.distributed.run", "--nnodes=2", f"--node-rank={rank}", *meeting
        return run_python(*launcher, "-m", "tests.torchrun_entry", *arguments, timeout=600)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(node, range(2)))
    assert not any(r.returncode for r in results), [r.stderr[-3000:] for r in results]
    return results[0]


def write_flight(folder, **xmp):
    random = np.random.RandomState(3)
    ground = draw_ground(1100, 1120, random)
    for centre in CARS:
        paste(ground, draw_car(random), np.array(centre, float), 0.5, 1, np.array([2.0, 2.0]))
    for index, shot in enumerate(SHOTS):
        write_photo(folder / f"DJI_{index:04d}.JPG", ground, shot, 3 * index, **xmp)


def square(centre, score=0.8, side=24, label="person"):
    polygon = np.asarray(centre) + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * side / 2
    return {"label": label, "score": score, "polygon": polygon.tolist()}


def seen_from(photo, ground_point):
    """Where a point of the generated ground is in a photo, or None."""
    pixel = project(ground_to_photo(SHOTS[photo]), ground_point)
    return pixel if ((pixel > 0) & (pixel < PHOTO_SIZE)).all() else None


def write_detections(path, by_name):
    images = [{"path": name, "detections": found} for name, found in by_name.items()]
    path.write_text(json.dumps({"images": images}))
    return path
