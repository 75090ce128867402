"""MMRotate's modules whose ops mmcv implements for CUDA only."""

from mmaerial.errors import InputError
from mmaerial.io.configs import dicts_with

_REPLACEMENTS = {"RotatedIoULoss": "mmaerial.ClosedFormRotatedIoULoss"}
_CUDA_ONLY = {
    *("RotatedRepPointsHead", "OrientedRepPointsHead", "SAMRepPointsHead", "CFAHead"),
    *("ConvexGIoULoss", "BCConvexGIoULoss", "MaxConvexIoUAssigner", "RiRoIAlignRotated"),
}


def adapt_model_to_cpu(model: dict) -> None:
    """In a model's config, replace such modules by equivalent ones, or raise if there is none."""
    for module in dicts_with("type", model):
        name = str(module["type"]).removeprefix("mmrotate.")
        if name in _CUDA_ONLY:
            raise InputError(f"{name} needs a GPU: mmcv implements its ops for CUDA only")
        module["type"] = _REPLACEMENTS.get(name, module["type"])
