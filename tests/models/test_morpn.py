import math

import numpy as np
import pytest
import torch
from mmdet.models.task_modules import PseudoSampler
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import RotatedBoxes

from mmaerial.errors import InputError
from mmaerial.io.configs import build_model, load_config
from mmaerial.models.task_modules.anchors import OrientedAnchorGenerator
from mmaerial.models.task_modules.assigner import OrientedAssigner
from mmaerial.models.task_modules.targets import get_targets
from mmaerial.ops import paired_iou
from mmaerial.registry import MODELS, TASK_UTILS
from mmaerial.structures.boxes import fit_box
from tests.helpers import random_boxes, sample_with, true_iou

CAR = [60, 50, 34, 15, 0.4]


def grid(height, width):
    sizes = [(height // stride, width // stride) for stride in (8, 16)]
    return OrientedAnchorGenerator().priors_by_place(sizes, torch.device("cpu"))


def test_the_papers_anchors():
    anchors = grid(600, 600)
    assert anchors.shape == (75**2 + 37**2, 72, 5)
    assert set((anchors[0, :, 2] * anchors[0, :, 3]).round().tolist()) == {64, 256, 1024, 4096}
    assert set((anchors[0, :, 4].rad2deg().round() % 180).tolist()) == {0, 30, 60, 90, 120, 150}
    assert anchors[1, 0, :2].tolist() == [11.5, 3.5]


def dense_labels(anchors, gt_bboxes):
    """The paper's rule, on every pair."""
    iou = torch.stack([paired_iou(anchors, t.expand_as(anchors)) for t in gt_bboxes], 1).numpy()
    long_side = [
        (b[:, 4] + (b[:, 2] < b[:, 3]) * math.pi / 2).numpy() for b in (anchors, gt_bboxes)
    ]
    period = np.where(anchors[:, 2] == anchors[:, 3], math.pi / 2, math.pi)[:, None]
    turn = (long_side[0][:, None] - long_side[1]) % period
    aligned = np.minimum(turn, period - turn) <= math.pi / 12
    best, rows = iou.argmax(1), np.arange(len(iou))
    labels = np.where(iou.max(1) < 0.3, 0, -1)
    labels = np.where(iou.max(1) > 0.7, np.where(aligned[rows, best], best + 1, 0), labels)
    fitting = iou * aligned
    claims = fitting * (fitting >= fitting.max(0) * (1 - 1e-5))
    return np.where(claims.any(1), claims.argmax(1) + 1, labels)


@pytest.mark.parametrize("seed", range(4))
def test_pruned_assignment_equals_the_dense_rule(seed, device):
    anchors = grid(96, 96).view(-1, 5)
    gt_bboxes = torch.cat(
        [random_boxes(5, 96, seed, (6, 60)), random_boxes(1, 96, seed + 9, (1, 3))]
    )
    priors = InstanceData(priors=anchors, metainfo={"priors_per_place": 72}).to(device)
    result = OrientedAssigner().assign(
        priors, InstanceData(bboxes=gt_bboxes, labels=torch.arange(6)).to(device)
    )
    expected = dense_labels(anchors, gt_bboxes)
    np.testing.assert_array_equal(result.gt_inds.cpu(), expected)
    np.testing.assert_array_equal(result.labels.cpu(), np.where(expected > 0, expected - 1, -1))
    assert set(expected) >= {1, 2, 3, 4, 5, 6}


def test_anchors_follow_mmdets_interface_and_may_differ_by_level():
    generator = OrientedAnchorGenerator(scales=[(10,), (20,)], ratios=(4,), angles=(0, 45))
    fine, coarse = generator.grid_priors([(2, 3), (1, 1)], device="cpu")
    assert generator.num_base_priors == [2, 2] and fine.shape == (12, 5)
    assert fine[-1].tolist() == pytest.approx([19.5, 11.5, 20, 5, math.pi / 4])
    assert coarse[0].tolist() == [7.5, 7.5, 40, 10, 0]


def paper_head():
    model = load_config("morpn_vgg16_literal_vedai").model
    return MODELS.build(model.rpn_head | {"train_cfg": model.train_cfg.rpn})


def targets_of(head, anchors, batch, metas=None):
    samples = [sample_with(boxes) for boxes in batch]
    return get_targets(
        [anchors] * len(batch),
        [sample.gt_instances for sample in samples],
        [None] * len(batch),
        metas or [{}] * len(batch),
        *(head.assigner, head.sampler, head.bbox_coder),
    )


def test_sampling_coding_and_loss_follow_equation_1():
    head, anchors = paper_head(), grid(128, 128)
    targets = targets_of(head, anchors, [[CAR]])
    pos_inds = targets.indices[targets.is_positive]
    positives = anchors.view(-1, 5)[pos_inds]
    assert len(targets.indices) == 256
    decoded = head.bbox_coder.decode(positives, targets.bbox_targets).tensor
    assert min(true_iou(box, CAR) for box in decoded) > 0.999

    deltas = torch.zeros_like(anchors).view(-1, 5)
    deltas[pos_inds] = targets.bbox_targets + torch.tensor([0.5, 0, 0, 0, 3])
    maps = [
        level.view(1, side, side, -1).permute(0, 3, 1, 2)
        for level, side in zip(deltas.split([256 * 72, 64 * 72]), (16, 8), strict=True)
    ]
    scores = [torch.zeros(1, 144, side, side) for side in (16, 8)]
    loss = head.loss_by_feat(scores, maps, [sample_with([CAR]).gt_instances], [{}])
    assert loss["loss_rpn_cls"].item() == pytest.approx(math.log(2))
    assert loss["loss_rpn_bbox"].item() == pytest.approx(10 * (0.125 + 2.5) * len(positives) / 256)


def test_3000_objects_are_sampled_one_to_one():
    targets = targets_of(paper_head(), grid(1024, 1024), [random_boxes(3000, 1024, sides=(8, 14))])
    assert targets.is_positive.sum() == (~targets.is_positive).sum() == 128


def test_a_batch_is_labelled_as_its_images_are_alone():
    head, anchors = paper_head(), grid(64, 64)
    head.sampler, batch = PseudoSampler(), [random_boxes(n, 64, n, (8, 40)) for n in (3, 0, 5)]
    together = targets_of(head, anchors, batch)
    alone = [targets_of(head, anchors, [boxes]) for boxes in batch]
    for kind in (True, False):
        each = [
            t.indices[t.is_positive == kind] + n * anchors[..., 0].numel()
            for n, t in enumerate(alone)
        ]
        assert torch.equal(together.indices[together.is_positive == kind], torch.cat(each))
    torch.testing.assert_close(together.bbox_targets, torch.cat([t.bbox_targets for t in alone]))


def test_mmrotates_assigner_serves_the_head_too():
    head, anchors = paper_head(), grid(32, 32)
    rotated = {"type": "mmrotate.RBboxOverlaps2D"}
    stock = {"type": "mmdet.MaxIoUAssigner", "pos_iou_thr": 0.5, "neg_iou_thr": 0.3}
    head.assigner = TASK_UTILS.build(stock | {"iou_calculator": rotated})
    boxes = [[10, 12, 20, 9, 0.3], [20, 18, 22, 11, -1]]
    targets = targets_of(head, anchors, [boxes[:1], boxes[1:]])
    image, anchor = np.divmod(targets.indices[targets.is_positive].numpy(), anchors[..., 0].numel())
    decoded = head.bbox_coder.decode(anchors.view(-1, 5)[anchor], targets.bbox_targets).tensor
    assert set(image) == {0, 1}
    assert all(true_iou(box, boxes[n]) > 0.999 for box, n in zip(decoded, image, strict=True))


@pytest.mark.parametrize(("width", "weight"), [(30, 0), (15, 1)])
def test_square_upright_bounds_teach_no_outline(width, weight):
    metas = [{"upright_labels": True}]
    targets = targets_of(paper_head(), grid(96, 96), [[[50, 50, 34, width, 0]]], metas)
    assert targets.bbox_weights.unique(dim=0).tolist() == [[1, 1, weight, weight, weight]]


def test_anchors_inside_a_large_ignored_region_are_no_negatives():
    priors = torch.tensor([[50.0, 50, 20, 10, 0], [150, 50, 20, 10, 0], [50, 50, 400, 400, 0]])
    nothing = InstanceData(bboxes=priors[:0], labels=torch.zeros(0).long())
    region = InstanceData(bboxes=torch.tensor([[60.0, 60, 100, 100, 0]]))
    result = OrientedAssigner().assign(InstanceData(priors=priors), nothing, region)
    assert result.gt_inds.tolist() == [-1, 0, 0]


@pytest.mark.parametrize(
    "key",
    ["test_cfg.rcnn.score_th", "test_cfg.rpn.nms.iou_thr", "test_cfg.rcn", "train_cfg.rpn.asigner"],
)
def test_a_misspelt_setting_is_named(key):
    with pytest.raises(InputError, match=key.rpartition(".")[2]):
        build_model(load_config("morpn_demo", {f"model.{key}": 1}))


@pytest.mark.parametrize("name", ["morpn_light_oirds", "morpn_crops_oirds"])
def test_an_empty_image_trains_as_background(name, device):
    model = build_model(load_config(name)).to(device)
    images = torch.randint(256, (2, 3, 128, 128), dtype=torch.uint8, device=device)
    losses = model.loss(images, [sample_with([]).to(device) for _ in range(2)])
    assert losses["loss_rpn_bbox"] == losses["loss_bbox"] == 0
    assert losses["loss_rpn_cls"] > 0 and losses["loss_cls"] > 0
    model.eval().rpn_head.test_cfg["score_thr"] = 1
    assert model.predict(images[:1], [sample_with([])])[0].pred_instances.bboxes.shape == (0, 5)


def test_training_can_use_anchors_that_inference_made():
    with torch.inference_mode():
        grid(40, 56)
    factor = torch.ones(1, requires_grad=True)
    anchors = grid(40, 56)
    (anchors * factor).sum().backward()
    assert factor.grad.item() == pytest.approx(anchors.sum().item())


@pytest.mark.parametrize(("strong", "expected"), [(0, 20), (10, 50), (200, 400)])
def test_weak_proposals_are_rationed_by_the_strong_ones(strong, expected):
    model = build_model(load_config("morpn_crops_oirds"))
    scores = torch.cat([torch.full([strong], 0.9), torch.linspace(0.3, 0.1, 400 - strong)])
    logits = torch.full((1, 12 * (8 * 400 + 1), 1), -9.0)
    logits[0, : -12 : 12 * 8, 0] = scores.logit()  # at every eighth place of one row
    (found,) = model.rpn_head.propose(logits, logits.repeat(1, 1, 5) * 0, [(1, 8 * 400), (1, 1)])
    assert found.scores.tolist() == pytest.approx(scores[:expected].tolist())


def test_priors_by_index_are_those_of_the_grid():
    generator, sizes = OrientedAnchorGenerator(scales=[(9, 14), (30, 50)]), [(5, 7), (3, 4)]
    priors = generator.priors_by_place(sizes, torch.device("cpu")).view(-1, 5)
    torch.testing.assert_close(generator.priors_at(torch.arange(len(priors)), sizes), priors)


def test_a_leader_spares_its_repeats_a_look_but_not_its_neighbour():
    odn = build_model(load_config("morpn_crops_oirds")).roi_head.eval()
    cars, looked = torch.tensor([[50.0, 50, 24, 10, 0], [50, 62, 24, 10, 0]]), []

    def knowing(x, rois):
        looked.extend(rois[:, 2].tolist())
        nearest = cars[(rois[:, 2] > 56).long()]
        deltas = odn.bbox_head.bbox_coder.encode(RotatedBoxes(rois[:, 1:]), RotatedBoxes(nearest))
        return torch.tensor([[9.0, 0]] * len(rois)), deltas, torch.zeros(len(rois), 256)

    odn._predict_rois = knowing
    boxes = torch.tensor([[50.0, y, 24, 12, 0] for y in (52, 49, 51, 60)])
    proposed = InstanceData(bboxes=boxes, scores=torch.tensor([0.9, 0.8, 0.7, 0.6]))
    (found,) = odn.predict_bbox([torch.zeros(1, 3, 99, 99)], [{}], [proposed], {"lead_iou": 0.1})
    assert looked == [52, 60]
    torch.testing.assert_close(found.bboxes, cars, atol=1e-3, rtol=0)


def test_repeated_proposals_share_a_second_look_only_within_an_image():
    odn = build_model(load_config("morpn_crops_oirds")).roi_head.eval()
    looks = []
    odn.region_network.register_forward_pre_hook(lambda _, inputs: looks.append(len(inputs[0])))
    twice = InstanceData(bboxes=torch.tensor([CAR, CAR]), scores=torch.tensor([0.4, 0.8]))
    cfg = {"score_thr": 0, "second_look_thr": 0, "proposal_weight": 1}
    with torch.no_grad():
        found = odn.predict_bbox([torch.zeros(2, 3, 128, 128)], [{}, {}], [twice, twice], cfg)
    assert looks == [4, 2]
    assert [image.scores.item() for image in found] == pytest.approx([0.8, 0.8])


def test_boxes_grow_around_their_centres(trained, scenes):
    from mmaerial import AerialInferencer

    def best_box(grow):
        config = load_config(trained[0], {"model.test_cfg.rcnn.grow": grow})
        (image,) = AerialInferencer(config, trained[1])(scenes / "test/images/scene_000.png").images
        return fit_box(image.detections[0].polygon)

    assert best_box(3) - best_box(0) == pytest.approx([0, 0, 3, 3, 0], abs=0.05)


@pytest.mark.parametrize("shared", [False, True])
def test_gradient_passes_between_the_networks_only_if_shared(shared):
    name = "morpn_vgg16_shared_vedai" if shared else "morpn_vgg16_vedai"
    model = build_model(load_config(name, {"model.roi_head.bbox_head.fc_channels": (8, 8)}))
    losses = model.loss(torch.randint(256, (1, 3, 96, 96), dtype=torch.uint8), [sample_with([CAR])])
    (losses["loss_cls"] + losses["loss_bbox"]).backward()
    assert any(p.grad is not None for p in model.roi_head.parameters())
    assert any(p.grad is not None for p in model.backbone.parameters()) == shared


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_mixed_precision_on_cuda_finds_what_the_cpu_finds(trained, scenes):
    from mmaerial import AerialInferencer

    image = scenes / "test" / "images" / "scene_000.png"
    cpu, cuda = (
        AerialInferencer(*trained, device=d)(image).images[0].detections for d in ("cpu", "cuda")
    )
    assert cpu
    for found in (d for d in cpu if d.score > 0.6):
        assert min(np.linalg.norm(found.centre - other.centre) for other in cuda) < 1


def test_skipping_hopeless_proposals_changes_no_detection(trained, scenes):
    from mmaerial import AerialInferencer

    def run(score):
        inferencer, regions = AerialInferencer(*trained, score=score, device="cpu"), []
        network = inferencer.model.network.roi_head.region_network
        network.register_forward_pre_hook(lambda _, inputs: regions.append(len(inputs[0])))
        (image,) = inferencer(scenes / "test/images/scene_000.png").images
        return [d.centre for d in image.detections if d.score >= 0.6], sum(regions)

    (every, all_regions), (strong, fewer_regions) = run(0), run(0.6)
    assert every and fewer_regions < all_regions
    np.testing.assert_allclose(strong, every, atol=0.02)
