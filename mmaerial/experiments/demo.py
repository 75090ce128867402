"""The whole job on generated data: train, score, detect, and search a flight."""

from pathlib import Path

import numpy as np

from mmaerial.datasets.generated_flight import two_lines, write_photo
from mmaerial.datasets.scenes import draw_car, draw_ground, write_scenes
from mmaerial.datasets.transforms.paste import paste
from mmaerial.engine.jobs import evaluate, train
from mmaerial.inference.inferencer import AerialInferencer
from mmaerial.io.configs import load_config
from mmaerial.search.flight import search_flight


def run_demo(folder: Path, steps: int | None = None) -> dict[str, float]:
    print("1/4 Generating scenes")
    write_scenes(folder / "scenes" / "train", count=60, seed=0)
    write_scenes(folder / "scenes" / "test", count=20, seed=1)
    config = load_config(
        "morpn_demo",
        {
            "work_dir": str(folder / "training"),
            "train_dataloader.dataset.data_root": str(folder / "scenes" / "train"),
            "test_dataloader.dataset.data_root": str(folder / "scenes" / "test"),
            "log_level": "ERROR",
            "custom_hooks": [{"type": "mmaerial.ProgressBarHook"}],
        },
    )
    config.train_cfg.max_iters = steps or config.train_cfg.max_iters
    print("2/4 Training MORPN + ODN from scratch")
    weights = train(config)
    print("3/4 Scoring")
    metrics = evaluate(config, weights, show_dir=str(folder / "verdicts"))
    print("4/4 Searching a generated flight")
    _write_flight(folder / "flight")
    results = search_flight(folder / "flight", folder / "search", AerialInferencer(config, weights))
    statuses = list({d.find: d.status for i in results.images for d in i.detections}.values())

    print(
        f"\nOn 20 generated test scenes: AP50 {metrics['oriented/AP50']:.1f}, "
        f"AP75 {metrics['oriented/AP75']:.1f}\n"
        f"In the flight: {statuses.count('confirmed')} finds confirmed, "
        f"{statuses.count('unconfirmed')} unconfirmed, {statuses.count('demoted')} demoted\n"
        f"Hits, false alarms and misses: {folder / 'verdicts'}\n"
        f"Curves: {folder / 'training' / 'precision_recall.png'}\n"
        f"Open in a browser: {folder / 'search' / 'review.html'}"
    )
    return metrics


def _write_flight(folder: Path) -> None:
    """Parked cars, and in two photos a faint one that no other photo shows."""
    random = np.random.RandomState(2)
    ground = draw_ground(1100, 1120, random)
    for centre in np.mgrid[130:1000:210, 150:1000:270].reshape(2, -1).T:
        paste(
            ground,
            draw_car(random),
            centre + random.uniform(-40, 40, 2),
            random.uniform(0, 6),
            1,
            np.array([2.0, 2.0]),
        )
    for index, shot in enumerate(two_lines()):
        seen = ground.copy()
        if index in (1, 6):
            ghost = draw_car(random)
            ghost.pixels[..., 3] = ghost.pixels[..., 3] * 0.7
            paste(seen, ghost, np.array([shot[0] + 70, 555.0]), 1, 1)
        write_photo(folder / f"DJI_{index + 1:04d}.JPG", seen, shot, second=3 * index)
