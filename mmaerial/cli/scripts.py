"""Argument parsing for the scripts in tools/, with OpenMMLab's usual flags."""

import argparse
import gc
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mmaerial.errors import InputError
from mmaerial.stack import require_stack

if TYPE_CHECKING:
    from mmengine.config import Config


def run(command: Callable[[], object]) -> None:
    """Run a command; what the user can put right ends in one line, not a traceback."""
    try:
        command()
    except (InputError, OSError) as error:
        # A loader process re-raises with its traceback in the message.
        sys.exit(f"Error: {str(error).rpartition('InputError: ')[2].strip()}")


def import_stack() -> None:
    """`require_stack` for a process that is ours, where the garbage collector may be tuned."""
    # The stack makes a million lasting objects, and searching them for garbage takes seconds.
    gc.disable()
    require_stack()
    gc.freeze()
    gc.enable()


def config_parser(description: str | None, many: bool = False) -> argparse.ArgumentParser:
    import_stack()
    from mmengine.config import DictAction

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("config", nargs="+" if many else None, help="a file or a packaged name")
    parser.add_argument("--work-dir", help="where logs and results go")
    parser.add_argument("--cfg-options", nargs="+", action=DictAction, metavar="KEY=VALUE")
    return parser


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--protocol", metavar="CONFIG", help="use its data, schedule and metric")
    parser.add_argument("--data", type=Path, metavar="DATA.yaml", help="an Ultralytics data set")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"])
    parser.add_argument("--local-rank", "--local_rank", help=argparse.SUPPRESS)


def _config_from(arguments: argparse.Namespace) -> Config:
    from mmaerial.datasets.formats.data_yaml import use_data_yaml
    from mmaerial.io.configs import load_config

    config = load_config(arguments.config, arguments.cfg_options, arguments.protocol)
    if arguments.data:
        use_data_yaml(config, arguments.data)
        options = (arguments.cfg_options or {}).items()
        config.merge_from_dict({key: value for key, value in options if "_dataloader." in key})
    config.work_dir = arguments.work_dir or config.work_dir
    # Without a launcher, each of torchrun's processes would do the whole job in the same folder.
    config.launcher = arguments.launcher or ("pytorch" if "LOCAL_RANK" in os.environ else "none")
    return config


def train_command(argv: Sequence[str] | None = None) -> None:
    parser = config_parser("Train a config.")
    parser.add_argument(
        "--resume", nargs="?", const=True, default=False, help="from a checkpoint, or the latest"
    )
    parser.add_argument("--amp", action="store_true", help="mixed precision on a GPU")
    _add_run_options(parser)
    arguments = parser.parse_args(argv)
    config = _config_from(arguments)

    from mmaerial.engine.jobs import train

    train(config, arguments.resume, arguments.amp)


def test_command(argv: Sequence[str] | None = None) -> None:
    parser = config_parser("Score weights on a config's test set.")
    parser.add_argument("weights", help="a .safetensors or .pth file, or a shipped model's name")
    parser.add_argument("--split", choices=["test", "val"], default="test")
    parser.add_argument("--show-dir", help="draw hits, false alarms and misses into this folder")
    parser.add_argument(
        "--backend", choices=["torch", "onnx", "int8"], default="torch", help="on a CPU"
    )
    parser.add_argument("--tta", action="store_true", help="fuse 8 flipped and rotated views")
    _add_run_options(parser)
    arguments = parser.parse_args(argv)
    config = _config_from(arguments)

    from mmaerial.engine.jobs import evaluate

    options = arguments.show_dir, arguments.backend, arguments.split, arguments.tta
    evaluate(config, arguments.weights, *options)
