import torch

from mmaerial.io.configs import build_model, load_config
from tests.helpers import sample_with


def test_the_full_size_model_has_a_loss_for_every_part_and_predicts():
    small = {"train_cfg.people": 1, "train_cfg.false_alarms": 1, "test_cfg.score_thr": 0}
    small |= {"test_cfg.proposals.max_per_img": 1, "test_cfg.proposals.score_thr": 0}
    model = build_model(
        load_config("rfccd_vgg16_heridal", {f"model.{k}": v for k, v in small.items()})
    )
    assert [branch.side for branch in model.classifier.branches] == [81, 243]
    images = torch.randint(256, (1, 3, 128, 128), dtype=torch.uint8)
    loss, _ = model.parse_losses(
        model.loss(images, [sample_with([[60, 50, 30, 50, 0]], box_type="hbox")])
    )
    loss.backward()
    assert 0 < loss < float("inf")
    for part in (model.rpn, model.fpn, *model.classifier.branches):
        gradients = [p.grad for p in part.parameters() if p.requires_grad]
        assert all(g is not None for g in gradients) and any(g.any() for g in gradients)
    with torch.no_grad():
        found = model.eval().predict(images, [sample_with([])])[0].pred_instances
    assert len(found) >= 1 and found.bboxes.shape[1] == 4 and found.bboxes.max() <= 128
