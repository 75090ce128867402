"""Train a config."""

from mmaerial.cli.scripts import run, train_command

if __name__ == "__main__":
    run(train_command)
