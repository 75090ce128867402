"""The settings that a sweep chooses from."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import optuna
from mmengine.config import DictAction

from mmaerial.errors import InputError


class Range(NamedTuple):
    low: float
    high: float
    log: bool


Space = dict[str, list[Any] | Range]


def parse_space(texts: Sequence[str]) -> Space:
    """KEY=A,B,C lists values as `--cfg-options` does; KEY=LOW:HIGH or LOW:HIGH:log is a range."""
    space: Space = {}
    for text in texts:
        key, _, values = text.partition("=")
        if not values:
            raise InputError(f"{text}: expected KEY=A,B or KEY=LOW:HIGH")
        if bounds := re.fullmatch(r"([-+.\de]+):([-+.\de]+)(:log)?", values):
            low, high = (DictAction._parse_iterable(bound) for bound in bounds.groups()[:2])
            if str in (type(low), type(high)) or low > high or (bounds[3] and low <= 0):
                raise InputError(f"{text}: a range runs from low to high, and above 0 with :log")
            space[key] = Range(low, high, bool(bounds[3]))
        else:
            space[key] = DictAction._parse_iterable(f"[{values}]")
    return space


def suggest(trial: optuna.Trial, space: Space) -> Iterator[tuple[str, Any]]:
    """Optuna's next value for each key."""
    for key, values in space.items():
        if not isinstance(values, Range):
            yield key, values[trial.suggest_categorical(key, list(range(len(values))))]
        elif isinstance(values.low, int) and isinstance(values.high, int):
            yield key, trial.suggest_int(key, values.low, values.high, log=values.log)
        else:
            yield key, trial.suggest_float(key, values.low, values.high, log=values.log)


def describe(choice: dict[str, Any]) -> str:
    """Such as "lr=0.001,rpn.nms_pre=500": of each key, as much of its end as tells it apart."""
    words = []
    for key, value in choice.items():
        parts = key.split(".")
        ends = (".".join(parts[start:]) for start in reversed(range(len(parts))))
        unique = (e for e in ends if sum(f".{other}".endswith(f".{e}") for other in choice) == 1)
        name = next((end for end in unique if not end.isdigit()), key)
        if key == "config":
            value = re.split(r"[:/\\]", str(value))[-1].removesuffix(".py")
        words.append(f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}")
    return ",".join(words).replace(" ", "")
