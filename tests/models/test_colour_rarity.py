import pytest
import torch

from mmaerial.models.classifiers.colour_rarity import ColourRarity

RED, GREY, GREEN = (40, 40, 200), (180, 180, 180), (40, 120, 60)
BOXES = torch.tensor([[100.0, 100, 120, 120], [700, 300, 720, 320]])


def ground(colour, *spots):
    photo = torch.tensor(colour, dtype=torch.uint8).view(3, 1, 1).repeat(1, 1000, 1500)
    for (left, top, right, bottom), spot in spots:
        photo[:, top:bottom, left:right] = torch.tensor(spot, dtype=torch.uint8).view(3, 1, 1)
    return photo


@pytest.mark.parametrize(("common", "rare"), [(GREY, RED), (RED, GREY)])
def test_a_colour_counts_by_how_much_of_its_photo_has_it(common, rare):
    spots = ((104, 104, 112, 112), rare), ((700, 300, 720, 320), common)
    photo = ground(GREEN, *spots, ((0, 800, 1500, 1000), common))
    jacket, stone = ColourRarity()(photo, BOXES, torch.tensor([0.5, 0.5]))
    assert jacket > 0.55 and 0.2 < stone < 0.3


def test_scores_stay_scores_for_any_box():
    outside = torch.tensor([[-50.0, -50, 5, 5], [1490, 990, 1600, 1100], [9, 9, 9, 9]])
    scores = ColourRarity()(ground((0, 0, 0)), outside, torch.tensor([0, 0.9, 1]))
    assert scores[0] == 0 and 0.7 < scores[1] < 0.9 and scores[2] == 1
    assert ColourRarity()(ground(GREY)[:, :1, :1], BOXES[:0], torch.zeros(0)).shape == (0,)
