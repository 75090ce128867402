"""Files of format 1, which hold each box's last verdict and do not say whose it is."""

import re
from collections import defaultdict
from contextlib import suppress

from pydantic import BaseModel

from mmaerial.review.entries import Entry, Milliseconds, Verdict

_PREFIX = "format-1:"
_KEY_AND_VERDICT = re.compile(r'"([^"]+)"\s*:\s*(\{[^{}]*\})')


class _Verdict(BaseModel):
    verdict: Verdict
    time: Milliseconds = 0
    label: str | None = None


def parse_format_1(text: str) -> list[Entry]:
    """Return an event for each intact pair of a box key and a verdict in `text`."""
    events = []
    for key, value in _KEY_AND_VERDICT.findall(text):
        with suppress(ValueError):
            given = _Verdict.model_validate_json(value)
            event_id = f"{_PREFIX}{key}:{given.verdict}:{round(given.time)}"
            fields = {"time": given.time, "boxes": [key], "label": given.label}
            events.append(Entry.model_validate({"id": event_id, "kind": given.verdict} | fields))
    return events


def reconciled(entries: list[Entry]) -> list[Entry]:
    """`entries`, and what the order of the verdicts of format 1 among them implies.

    A later verdict takes a Reject back. It may be another person's, so it never takes back an
    Accept: a later Reject shows as a disagreement, and a later undo as a note.
    """
    by_box = defaultdict(list)
    for entry in entries:
        if entry.id.startswith(_PREFIX):
            by_box[entry.boxes[0]].append(entry)
    implied = []
    for given in by_box.values():
        *earlier, last = sorted(given, key=lambda entry: entry.time)
        for entry in earlier:
            common = {"id": f"after:{entry.id}", "time": last.time, "boxes": entry.boxes}
            if entry.kind == "rejected" and last.kind != "rejected":
                implied.append(Entry.model_validate(common | {"kind": "undo", "undoes": entry.id}))
            elif entry.kind == "accepted" and last.kind == "open":
                text = "A later export, perhaps by someone else, took this Accept back."
                implied.append(Entry.model_validate(common | {"kind": "note", "text": text}))
    return entries + implied
