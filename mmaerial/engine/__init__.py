"""The runner and its loops and hooks. Importing a file registers its modules."""

from mmaerial.engine import (
    displacement_hook,
    loops,
    runner,
    schedulers,
    training_hooks,
    verdict_pictures,
)
