from mmdet.models import SSDHead as MMDetSSDHead

from mmaerial.registry import MODELS


@MODELS.register_module()
class SSDHead(MMDetSSDHead):
    """mmdet's own cannot predict: its base class looks at a `loss_cls` that SSD never sets."""

    loss_cls = None
