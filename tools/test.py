"""Score weights on a config's test set."""

from mmaerial.cli.scripts import run, test_command

if __name__ == "__main__":
    run(test_command)
