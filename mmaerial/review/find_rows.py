"""A find as one row of an export."""

from typing import Any

from mmaerial.review.finds import Find, list_model_names
from mmaerial.review.layout import Layout
from mmaerial.review.words import grid_reference, utc, within
from mmaerial.structures.records import Results

Row = dict[str, Any]
COLUMNS = (
    "find", "label", "score", "status", "review", "lat", "lon", "radius_m", "position_note",
    "sightings", "photo", "x", "y", "model",
    "mgrs", "reviewed_by", "reviewed_at", "disputed", "notes", "title", "description",
)  # fmt: skip
_ORIGINS = {"marked": "marked by a reviewer", "earlier": "not found by the latest run"}


def find_row(find: Find, results: Results, layout: Layout) -> Row:
    best, (x, y) = find.best, find.best.centre.tolist()
    verdicts = [entry for entry in find.entries if entry.kind not in ("note", "open")]
    time = max((entry.time for entry in verdicts), default=0)
    said = (f"{'marked' if e.kind == 'mark' else e.kind} by {e.by}" for e in verdicts if e.by)
    notes = (f"{e.by}: {e.text}" if e.by else e.text or "" for e in find.entries if e.text)
    row: Row = {
        "find": find.id,
        "label": best.label,
        "score": best.score if isinstance(find.id, int) else None,
        "status": best.status if find.origin == "model" else find.origin,
        "review": find.verdict,
        "lat": best.lat,
        "lon": best.lon,
        "radius_m": best.radius_m,
        "position_note": best.position_note,
        "sightings": len(find.sightings),
        "photo": layout.title(find.sightings[0].image),
        "x": round(x),
        "y": round(y),
        "model": _models(find, results),
        "mgrs": grid_reference(best),
        "reviewed_by": ", ".join(dict.fromkeys(said)) or None,
        "reviewed_at": utc(time) if time else None,
        "disputed": find.disputed,
        "notes": " | ".join(notes) or None,
    }
    state = row["status"] if find.verdict == "open" else find.verdict
    row["title"] = f"{find.id} {best.label} {'disputed' if find.disputed else state or ''}".strip()
    parts = (
        _ORIGINS.get(find.origin) or f"score {best.score:.2f}",
        *(best.status, within(best), best.position_note, row["mgrs"], row["photo"]),
        *(f"also called {number}" for number in find.also),
        *(row["reviewed_by"], row["notes"]),
    )
    return row | {"description": "; ".join(filter(None, parts))}


def _models(find: Find, results: Results) -> str | None:
    if not (names := list_model_names(find, results)):
        return None
    models = [model for model in results.models if model.name in names] or [results.model]
    return " ".join(f"{m.name}: {m.measured}" if m.measured else m.name for m in models)
