"""Data sets and transforms. Importing a file registers its modules."""

from mmaerial.datasets import (
    background,
    dota,
    heridal,
    hit_uav,
    isaid,
    oirds,
    oriented,
    patch_folders,
    people,
    sequences,
    vedai,
    visdrone,
)
from mmaerial.datasets.transforms import (
    camera,
    clutter,
    loading,
    paste,
    paste_people,
    patchwork,
    rough_ground,
    view,
)
