"""The batched ops of a GPU against the sparse ops of a CPU, on either device."""

from collections import Counter

import pytest
import torch
from mmdet.models.task_modules import PseudoSampler, RandomSampler
from mmengine.structures import InstanceData
from torch.utils._python_dispatch import TorchDispatchMode

from mmaerial.errors import InputError
from mmaerial.io.configs import build_model, load_config
from mmaerial.models.task_modules.anchors import OrientedAnchorGenerator
from mmaerial.models.task_modules.assigner import OrientedAssigner
from mmaerial.models.task_modules.targets import get_targets
from mmaerial.registry import TASK_UTILS
from tests.helpers import random_boxes, sample_with

NARROW = {"model.roi_head.bbox_head.fc_channels": (8, 8)}
CODER = {"type": "mmrotate.DeltaXYWHTRBBoxCoder", "angle_version": "le90", "edge_swap": True}
ANCHORS = OrientedAnchorGenerator().priors_by_place([(8, 8), (4, 4)], torch.device("cpu"))


def compute_targets(priors, gt_bboxes, device, sampler=None, regions=None, **options):
    moved = {id(image_priors): image_priors.to(device) for image_priors in priors}
    instances = [InstanceData(bboxes=b, labels=torch.arange(len(b))).to(device) for b in gt_bboxes]
    regions = regions or [boxes[:0] for boxes in gt_bboxes]
    return get_targets(
        *([moved[id(image_priors)] for image_priors in priors], instances),
        [InstanceData(bboxes=boxes.to(device)) for boxes in regions],
        [{"img_shape": (40, 64), "upright_labels": n == 0} for n in range(len(priors))],
        *(OrientedAssigner(0.503, 0.301), sampler or PseudoSampler()),
        *(TASK_UTILS.build(CODER), *options.values()),
    )


def get_samples(targets):
    """The indices of the negatives, then those of the positives with all their targets."""
    is_positive = targets.is_positive
    negatives = targets.indices[~is_positive & (targets.label_weights > 0)]
    rows = is_positive[: len(targets.labels)]
    columns = targets.labels, targets.bbox_targets, targets.bbox_weights
    return [t.cpu() for t in (negatives, targets.indices[is_positive], *(c[rows] for c in columns))]


@pytest.mark.parametrize("kind", ["anchors", "axis_aligned", "proposals", "no_objects"])
@pytest.mark.parametrize("seed", range(2))
def test_targets_equal_the_sparse_ones(kind, seed, device, monkeypatch):
    counts = (0, 0, 0) if kind == "no_objects" else (3, 0, 6)
    gt_bboxes = [random_boxes(count, 64, seed + count, (4, 36)) for count in counts]
    if kind == "axis_aligned":  # Edges are collinear with those of anchors.
        gt_bboxes = [(b / 4).ceil() * torch.tensor([4, 4, 4, 4, 0]) for b in gt_bboxes]
        gt_bboxes = [boxes - torch.tensor([0.5, 0.5, 0, 0, 0]) for boxes in gt_bboxes]
    priors = [ANCHORS] * 3
    if kind == "proposals":
        priors = [random_boxes(count, 64, count, (8, 36)) for count in (300, 40, 200)]
    regions = [random_boxes(count, 64, seed + 20, (10, 30)) for count in (0, 2, 1)]
    samples = get_samples(compute_targets(priors, gt_bboxes, device, regions=regions))
    monkeypatch.setenv("MMAERIAL_BATCHED_OPS", "0")
    expected = get_samples(compute_targets(priors, gt_bboxes, "cpu", regions=regions))
    assert len(expected[1]) >= sum(counts) / 2
    torch.testing.assert_close(samples, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("num", "pos_fraction"), [(16, 0.25), (256, 0.5), (10**5, 0.5)])
def test_sampling_keeps_the_quotas_of_each_image(num, pos_fraction, device):
    gt_bboxes = [random_boxes(count, 64, count, (10, 36)) for count in (4, 0)]
    sampler = RandomSampler(num, pos_fraction, add_gt_as_proposals=False)
    available = get_samples(compute_targets([ANCHORS] * 2, gt_bboxes, device))[:2]
    sampled = get_samples(compute_targets([ANCHORS] * 2, gt_bboxes, device, sampler))[:2]
    for indices, candidates in zip(sampled, available, strict=True):
        assert torch.isin(indices, candidates).all() and len(indices.unique()) == len(indices)
    negatives, positives, all_negatives, all_positives = (
        (indices // ANCHORS[..., 0].numel()).bincount(minlength=2)
        for indices in sampled + available
    )
    assert positives.tolist() == all_positives.clamp(max=int(num * pos_fraction)).tolist()
    assert negatives.tolist() == all_negatives.minimum(num - positives).tolist()


def test_allowed_border_and_pos_weight_work_as_in_mmdet(device):
    gt_bboxes = [torch.tensor([[30.0, 44, 30, 14, 0]])]
    targets = compute_targets([ANCHORS], gt_bboxes, device, allowed_border=2, pos_weight=3)
    used = ANCHORS.view(-1, 5)[targets.indices[targets.label_weights > 0].cpu()]
    assert used[:, 1].max() == 39.5  # The image is 40 px high, and the next anchors are at 43.5.
    assert targets.label_weights[targets.is_positive].unique().tolist() == [3]


@pytest.mark.parametrize(
    "cfg",
    [
        {"nms_pre": 200, "max_per_img": 30},
        {"score_thr": 0.97, "min_bbox_size": 12},
        {"score_thr": 1},
    ],
)
def test_proposals_equal_the_sparse_ones(cfg, device, monkeypatch):
    head, sizes = build_model(load_config("morpn_light_oirds")).rpn_head, [(8, 8), (4, 4)]
    logits, deltas = 2 * torch.randn(3, 960, 1), 0.2 * torch.randn(3, 960, 5)
    proposals = head.propose(logits.to(device), deltas.to(device), sizes, cfg)
    monkeypatch.setenv("MMAERIAL_BATCHED_OPS", "0")
    for image, expected in zip(proposals, head.propose(logits, deltas, sizes, cfg), strict=True):
        assert bool(len(expected)) == (cfg.get("score_thr") != 1)
        torch.testing.assert_close(image.scores.cpu(), expected.scores)
        torch.testing.assert_close(
            image.bboxes.tensor.cpu(), expected.bboxes.tensor, atol=1e-4, rtol=0
        )


@torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
def test_losses_and_gradients_equal_the_sparse_ones(device, monkeypatch):
    exhaustive = {"model.roi_head.gt_jitter": 0, "model.train_cfg.rcnn.sampler.num": 200}
    model = build_model(load_config("morpn_light_oirds", exhaustive))
    images = torch.randint(256, (2, 3, 64, 64), dtype=torch.uint8)
    samples = [sample_with(random_boxes(count, 64, sides=(12, 30))) for count in (3, 1)]

    def run_step(device):
        losses = model.to(device).loss(images.to(device), [s.to(device) for s in samples])
        del losses["acc"]
        (gradient,) = torch.autograd.grad(sum(losses.values()), model.neck.fpn_convs[0].conv.weight)
        return [value.cpu() for value in (*losses.values(), gradient)]

    results = run_step(device)
    monkeypatch.setenv("MMAERIAL_BATCHED_OPS", "0")
    torch.testing.assert_close(results, run_step("cpu"), atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize(
    ("cfg", "expected"),
    [({}, [6, 20, 12]), ({"nms_pre": 2}, [6, 20]), ({"min_bbox_size": 8}, [20, 12])],
)
def test_the_odn_applies_nms_pre_and_min_bbox_size(cfg, expected, device):
    odn = build_model(load_config("morpn_light_oirds")).roi_head.eval().to(device)
    for parameter in odn.bbox_head.fc_reg.parameters():
        parameter.data.zero_()
    boxes = torch.tensor([[20.0, 20, 30, 6, 0], [20, 60, 30, 20, 0], [70, 70, 30, 12, 0]])
    proposals = InstanceData(bboxes=boxes, scores=torch.tensor([0.9, 0.8, 0.7])).to(device)
    features = torch.zeros(1, 64, 12, 12, device=device)
    (detections,) = odn.predict_bbox([features], [{}], [proposals], cfg | {"proposal_weight": 1})
    assert detections.bboxes[:, 3].tolist() == pytest.approx(expected)


def test_debug_is_refused():
    with pytest.raises(InputError, match="debug"):
        build_model(load_config("morpn_demo", {"model.train_cfg.rpn.debug": True}))


class OperationCounter(TorchDispatchMode):
    """Counts operations, and those whose result or shape the host has to wait for."""

    BLOCKING = {
        "nonzero",
        "_local_scalar_dense",
        "equal",
        "repeat_interleave",
        "unique_consecutive",
    }

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        is_masked = name in ("index", "index_put_") and any(
            index is not None and index.dtype == torch.bool for index in args[1]
        )
        self.counts.update(
            operations=not function.is_view, waits=name in self.BLOCKING or is_masked
        )
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("batch_size", [1, 4])
@pytest.mark.parametrize("name", ["morpn_vgg16_vedai", "morpn_light_vedai"])
def test_a_batched_step_issues_few_operations(name, batch_size, monkeypatch):
    monkeypatch.setenv("MMAERIAL_BATCHED_OPS", "1")
    model = build_model(load_config(name, NARROW))
    images = torch.randint(256, (batch_size, 3, 64, 64), dtype=torch.uint8)
    samples = [sample_with(random_boxes(2, 64, seed)) for seed in range(batch_size)]
    with OperationCounter() as counter:
        model.loss(images, samples)
    assert counter.counts["operations"] < 1100 and counter.counts["waits"] <= 5, counter.counts
