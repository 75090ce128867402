import cv2
import numpy as np

from mmaerial.inference.crowds import complete_crowds
from mmaerial.structures.found import Found


def draw_people(centers):
    pixels = np.full((600, 600, 3), 60, np.uint8)
    for center in centers:
        cv2.circle(pixels, center, 8, (255, 255, 255), -1)
    return pixels


def detect_first_people(pixels):
    """A detector that misses all but the first 12 people that it is shown."""
    *_, centers = cv2.connectedComponentsWithStats((pixels[..., 0] > 200).view(np.uint8))
    centers = centers[1:13]
    return Found.of([(*center, 18, 18, 0) for center in centers], [0.8] * len(centers))


def test_every_person_of_a_crowd_gets_one_box():
    centers = [(200 + 45 * column, 200 + 45 * row) for column in range(6) for row in range(6)]
    pixels = draw_people(centers)
    found = complete_crowds(detect_first_people(pixels), pixels, detect_first_people, [0], 0.3)
    assert sorted(map(tuple, found.bboxes[:, :2].round().tolist())) == centers


def test_scattered_people_and_other_classes_cost_no_further_pass():
    for spacing, person_labels in ((100, [0]), (45, [1])):
        pixels = draw_people([(50 + spacing * n, 300) for n in range(6)])
        found = detect_first_people(pixels)
        assert complete_crowds(found, pixels, None, person_labels, 0.3) is found
