"""What reviewers did, as entries that are only ever added, so that any two logs merge by union."""

from collections.abc import Collection, Iterable
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from mmaerial.review.boxes import KEY_PATTERN

Verdict = Literal["accepted", "rejected", "open"]
# To mark something that the model missed is also to accept it.
ACCEPTING = ("accepted", "mark")
Short = Annotated[str, Field(max_length=200)]
Milliseconds = Annotated[float, Field(ge=0, lt=1e13)]
_NEEDS = {
    "mark": ["boxes", "name"],
    "note": ["boxes", "text"],
    "looked": ["photo"],
    "undo": ["undoes"],
}


class Entry(BaseModel):
    id: Annotated[str, Field(min_length=1, max_length=5000)]
    kind: Literal["accepted", "rejected", "open", "mark", "note", "looked", "undo"]
    time: Milliseconds = 0  # since 1970. It is shown, but decides nothing: clocks differ
    by: Short = ""
    boxes: list[Annotated[str, Field(pattern=KEY_PATTERN)]] = []  # all that the find had then
    photo: str | None = None  # the one that was looked at
    label: str | None = None  # what the thing was taken for
    name: Short | None = None  # of a marked find
    text: Annotated[str, Field(max_length=2000)] | None = None
    replaces: list[str] = []  # the verdicts that its author saw and meant to replace
    undoes: str | None = None
    # Of a mark: the boxes that overlapped it when it was made, and so show something else.
    beside: list[Annotated[str, Field(pattern=KEY_PATTERN)]] = []

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for field in _NEEDS.get(self.kind, ["boxes"]):
            if not getattr(self, field):
                raise ValueError(f"an entry of the kind {self.kind} needs {field}")
        return self


def in_force(entries: Iterable[Entry], undone: Collection[str]) -> list[Entry]:
    """Those that are neither undone nor replaced. To undo one brings back what it replaced."""
    done = [entry for entry in entries if entry.id not in undone]
    replaced = {other for entry in done for other in entry.replaces}
    return [entry for entry in done if entry.id not in replaced]
