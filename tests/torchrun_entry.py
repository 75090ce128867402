"""Runs a script or `-m MODULE`, and fails if its process group outlives it.

Such a group aborts the process only now and then, so the abort itself is no test.
"""

import runpy
import sys
import weakref

from torch import distributed

groups = []
join = distributed.init_process_group


def join_and_note(*arguments, **options):
    join(*arguments, **options)
    groups.append(weakref.ref(distributed.group.WORLD))


distributed.init_process_group = join_and_note
del sys.argv[0]
try:
    if sys.argv[0] == "-m":
        del sys.argv[0]
        runpy.run_module(sys.argv[0], run_name="__main__")
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
finally:
    assert groups and not any(group() for group in groups), "the process group is still alive"
