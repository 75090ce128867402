"""The same as `mmaerial benchmark`. See docs/experiments.md."""

from mmaerial.cli.experiments import benchmark_command
from mmaerial.cli.scripts import run

if __name__ == "__main__":
    run(benchmark_command)
