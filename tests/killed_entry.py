"""`-m tests.killed_entry FOLDER N SCRIPT...` is killed as it finishes its Nth file in FOLDER.

That file is cut to half first, as if the kill had come while it was written.
"""

import os
import runpy
import sys

import psutil

_, folder, count, *sys.argv = sys.argv
remaining = int(count)


def on_event(event, arguments):
    global remaining
    if event == "os.rename" and str(arguments[1]).startswith(folder):
        remaining -= 1
        if remaining == 0:
            os.truncate(arguments[0], os.path.getsize(arguments[0]) // 2)
            psutil.Process().kill()


sys.addaudithook(on_event)
runpy.run_path(sys.argv[0], run_name="__main__")
