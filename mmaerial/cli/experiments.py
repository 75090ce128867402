"""The arguments of `mmaerial benchmark` and `mmaerial sweep`, and of their scripts in tools/."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmaerial.cli.scripts import config_parser


def benchmark_command(argv: Sequence[str] | None = None) -> None:
    parser = config_parser(
        "Train or load detectors on one split and budget, and write one table. Each entry is a "
        "config to train (mmrotate::PATH too), CONFIG=WEIGHTS, or a shipped model's name. "
        "A rerun resumes.",
        many=True,
    )
    parser.add_argument("--protocol", help="whose data, schedule and metric (default: the first's)")
    parser.add_argument("--minutes", type=float, help="train each for this long")
    parser.add_argument(
        "--own-optimizer", action="store_true", help="each keeps its optim_wrapper and custom_hooks"
    )
    parser.add_argument("--folds", help="average over VEDAI's folds: all, or such as 1,2,3")
    arguments = parser.parse_args(argv)

    from mmaerial.experiments.benchmark import run_benchmark

    folder, options = Path(arguments.work_dir or "work_dirs/benchmark"), arguments.cfg_options or {}
    if arguments.folds:
        options["fold"] = arguments.folds.split(",")
    rows = run_benchmark(
        *(arguments.config, folder, arguments.protocol, arguments.minutes),
        *(options, arguments.own_optimizer),
    )
    _finish(rows, folder)


def sweep_command(argv: Sequence[str] | None = None) -> None:
    parser = config_parser(
        "Train a config with different settings and rank them. The key `config` lists whole "
        "configs, and `fold` the folds of VEDAI to average over. A rerun resumes."
    )
    parser.add_argument("space", nargs="+", metavar="KEY=VALUES", help="A,B,C or LOW:HIGH[:log]")
    parser.add_argument("--trials", type=int, help="search with Optuna instead of the whole grid")
    parser.add_argument("--seeds", type=int, default=1, help="how often each choice is trained")
    parser.add_argument("--metric", help="what to rank by (default: AP50 or AP)")
    parser.add_argument("--minimise", action="store_true", help="lower is better")
    parser.add_argument(
        "--split", choices=["val", "test"], help="default: val; with folds alone, test"
    )
    parser.add_argument("--protocol", metavar="CONFIG", help="use its data, schedule and metric")
    arguments = parser.parse_args(argv)

    from mmaerial.experiments.space import parse_space
    from mmaerial.experiments.sweep import Sweep

    name = Path(arguments.config.rpartition("::")[2]).stem
    sweep = Sweep(
        arguments.config,
        parse_space(arguments.space),
        Path(arguments.work_dir or f"work_dirs/sweep_{name}"),
        options=arguments.cfg_options,
        protocol=arguments.protocol,
        seeds=arguments.seeds,
        metric=arguments.metric,
        minimise=arguments.minimise,
        split=arguments.split,
    )
    _finish(sweep.search(arguments.trials) if arguments.trials else sweep.grid(), sweep.folder)


def _finish(rows: list[dict[str, Any]], folder: Path) -> None:
    from mmaerial.experiments.report import with_deviations
    from mmaerial.io.tables import markdown_table

    print(f"{markdown_table(with_deviations(rows))}\nTables and plots are in {folder}")
    if any("error" in row for row in rows):
        sys.exit(1)
