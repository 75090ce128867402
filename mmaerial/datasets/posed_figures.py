"""Solid figures that stand, sit, crouch or lie, seen from above with their shadows."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from mmaerial.datasets.figures import SKIN, random_cloth
from mmaerial.datasets.relief import Random, random_sun, smooth_noise, sunlight
from mmaerial.datasets.transforms.paste import Cutout

_CANVAS, _LENGTH = 160, 64
# Degrees: the trunk's lean, the thighs' and shins' swing from straight down, and their deviation.
_POSES = np.array(
    [
        [0, 0, -10, 18],  # standing or walking
        [-5, 110, 50, 20],  # sitting
        [35, 90, -45, 15],  # crouching
        [0, 15, -10, 22],  # lying, once it has been tipped over
    ]
)


def draw_posed_person(random: Random) -> Cutout:
    """A figure of about 64 px. Its box leaves the shadow out, as labels do."""
    balls = _body(random)
    centres, radii, colours = balls[:, :3], balls[:, 3], balls[:, 4:]
    sun = random_sun(random)
    on_ground = centres - centres[:, 2:] * sun / sun[2]
    camera = Rotation.from_euler("x", -random.uniform(0, 50), degrees=True)
    centres, on_ground = camera.apply(centres), camera.apply(on_ground)
    low, high = (centres - radii[:, None]).min(0), (centres + radii[:, None]).max(0)
    zoom = _LENGTH / (high - low)[:2].max()
    centres, on_ground = ((p - (low + high) / 2) * zoom + _CANVAS / 2 for p in (centres, on_ground))

    layer = np.zeros((_CANVAS, _CANVAS, 4), np.float32)
    shadow = np.zeros((_CANVAS, _CANVAS), np.float32)
    for index in centres[:, 2].argsort():
        spot, radius = centres[index, :2].round().astype(int).tolist(), round(radii[index] * zoom)
        cv2.circle(layer, spot, radius, (*colours[index], 1), -1)
        cv2.circle(shadow, on_ground[index, :2].astype(int).tolist(), radius, 1, -1)
    solid = layer[..., 3]
    heights = 1.5 * np.sqrt(3 * cv2.distanceTransform(solid.astype(np.uint8), cv2.DIST_L2, 3))
    heights += random.uniform(0.3, 1.2) * smooth_noise(solid.shape, 5, random)  # folds
    contrast = random.uniform(0.15, 0.65)
    light = 1 - contrast + contrast * sunlight(heights, sun)
    shadow = cv2.blur(shadow, (3, 3)) * (contrast + 0.1) * (random.rand() < 0.6)
    pixels = np.dstack([layer[..., :3] * light[..., None], 255 * np.maximum(solid, shadow)])
    box = np.array([_CANVAS / 2, _CANVAS / 2, *(high - low)[:2] * zoom + 3, 0])
    return Cutout(pixels.clip(0, 255).astype(np.uint8), box, 0)


def _body(random: Random) -> np.ndarray:
    """Rows of (x, y, z, radius, blue, green, red): balls in metres, resting on z = 0."""
    pose = random.choice(len(_POSES), p=[0.3, 0.2, 0.1, 0.4])
    lean, thigh, shin, spread = _POSES[pose]
    skin, hair = SKIN * random.uniform(0.5, 1.15), np.array([35, 42, 55]) * random.uniform(0.4, 2)
    shirt, trousers = random_cloth(random, dark=0.2), random_cloth(random, dark=0.6)
    girth, balls = random.uniform(0.9, 1.3), []

    def limb(
        start: np.ndarray,
        swing: float,
        out: float,
        length: float,
        radius: float,
        colour: np.ndarray,
    ) -> np.ndarray:
        swing, out = np.radians([swing, out])
        heading = [np.sin(out), np.sin(swing) * np.cos(out), -np.cos(swing) * np.cos(out)]
        line = start + np.linspace(0, length, 8)[:, None] * heading
        look = [radius * girth, *colour * random.uniform(0.9, 1.1)]
        balls.append(np.column_stack([line, np.tile(look, (len(line), 1))]))
        return line[-1]

    trunk, neck = 180 - lean + random.normal(0, 8), np.zeros(3)
    forearms, shins = (skin if random.rand() < p else c for p, c in ((0.5, shirt), (0.2, trousers)))
    shoes = random_cloth(random, dark=0.6)
    for side in (-1, 1):
        sideways = np.array([side, 0, 0])
        shoulder = limb(0.06 * sideways + [0, 0, 0.08], trunk, 3 * side, 0.4, 0.115, shirt)
        neck += shoulder / 2
        swing, out = float(thigh + random.normal(0, spread)), side * random.uniform(-3, 22)
        knee = limb(0.08 * sideways, swing, out, 0.44, 0.08, trousers)
        swing = min(swing, float(shin + random.normal(0, 1.5 * spread)))
        limb(limb(knee, swing, out / 2, 0.42, 0.058, shins), swing + 90, out, 0.13, 0.048, shoes)
        swing, out = random.normal(10, 30), side * random.uniform(3, 80 if pose == 3 else 25)
        elbow = limb(shoulder + 0.12 * sideways, swing, out, 0.28, 0.052, shirt)
        swing, out = swing + random.uniform(0, 110), out + random.normal(0, 35)
        limb(limb(elbow, swing, out, 0.25, 0.04, forearms), swing, out, 0.05, 0.038, skin)
    head = limb(neck + [0, 0.03, 0.17], trunk, 0, 0.05, 0.085, skin)
    hat = hair if random.rand() < 0.75 else random_cloth(random, dark=0.3)
    limb(head + [0, -0.035, 0], trunk, 0, 0.03, 0.088, hat)
    if random.rand() < 0.2:
        limb(neck / 2 + [0, -0.17, -0.05], trunk, 0, 0.2, 0.13, random_cloth(random, dark=0.4))

    body = np.vstack(balls)
    tipped = [random.uniform(0, 360), 90] if pose == 3 else [0, 0]
    turn = Rotation.from_euler("zxz", [*tipped, random.uniform(0, 360)], degrees=True)
    body[:, :3] = turn.apply(body[:, :3])
    body[:, 2] -= (body[:, 2] - body[:, 3]).min()
    return body
