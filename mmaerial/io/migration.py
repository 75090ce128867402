"""Weights of format 1, whose detector of vehicles kept its layers under `morpn` and `odn`."""

from typing import Any

# The first match counts.
_RENAMED = {
    "morpn.head.": "rpn_head.",
    "morpn.": "",
    "odn.features.": "roi_head.",
    "odn.head.pred_score.": "roi_head.bbox_head.fc_cls.",
    "odn.head.pred_bbox.": "roi_head.bbox_head.fc_reg.",
    "odn.head.": "roi_head.bbox_head.",
}


def rename_weights(state_dict: dict[str, Any], prefix: str = "") -> None:
    """Give the keys below `prefix` today's names, in place and in their old order."""
    for key in list(state_dict):
        old = next((old for old in _RENAMED if key.startswith(prefix + old)), None)
        new = key if old is None else prefix + _RENAMED[old] + key.removeprefix(prefix + old)
        state_dict[new] = state_dict.pop(key)
