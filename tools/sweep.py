"""The same as `mmaerial sweep`. See docs/experiments.md."""

from mmaerial.cli.experiments import sweep_command
from mmaerial.cli.scripts import run

if __name__ == "__main__":
    run(sweep_command)
