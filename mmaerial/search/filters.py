"""The sequence filter that a user names."""

from mmaerial.errors import InputError
from mmaerial.io.files import PathLike
from mmaerial.sequence.displacement import DisplacementFilter
from mmaerial.stack import require_stack


def build_filter(name: PathLike) -> DisplacementFilter:
    """From "dv", "dva", "dvac" or a config. Only a config needs the OpenMMLab stack."""
    if name in ("dv", "dva"):
        return DisplacementFilter(add=name == "dva")
    if name == "dvac":
        from mmaerial.sequence.forest import ForestClassifier

        return DisplacementFilter(add=True, forest=ForestClassifier())
    require_stack()
    from mmaerial.io.configs import find_config, load_config
    from mmaerial.registry import SEQUENCE

    config = load_config(name)
    if "sequence_filter" not in config:
        raise InputError(f"{find_config(name)}: does not define sequence_filter")
    return SEQUENCE.build(config.sequence_filter)
