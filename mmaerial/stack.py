"""Check that the OpenMMLab stack can run, and import it quietly."""

import io
import logging
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module

from mmaerial.errors import InputError


@cache
def require_stack() -> None:
    try:
        import_module("torch")  # mmcv's extension links against its libraries
        import_module("mmcv._ext")
    except ImportError as error:
        raise InputError(
            f"this needs torch and mmcv's compiled ops, which are missing or do not fit ({error}): "
            "run `mmaerial setup`"
        ) from None
    # On import the forks warn about optional parts that nothing here uses.
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(io.StringIO()):
            for package in ("mmdet.models", "mmdet.datasets", "mmrotate.datasets"):
                import_module(package)
    finally:
        logging.disable(before)
