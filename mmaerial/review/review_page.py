"""One HTML file that opens from disk or from the server, and asks nothing of the network."""

import base64
import json
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

_SOURCES = Path(__file__).with_name("page")


def render_page(data: dict[str, Any]) -> str:
    # With "<" escaped, no name or note can close the script element that holds it.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    template, parts = _sources()
    return template.substitute(parts, data=text)


@cache
def _sources() -> tuple[Template, dict[str, str]]:
    # A page on disk may not import modules from files, but it may from data URLs.
    modules = {
        f"page/{path.name}": "data:text/javascript;base64,"
        + base64.b64encode(path.read_bytes() + f"//# sourceURL={path.name}".encode()).decode()
        for path in sorted(_SOURCES.glob("*.js"))
    }
    html, style = ((_SOURCES / name).read_text("utf-8") for name in ("review.html", "review.css"))
    return Template(html), {"style": style, "modules": json.dumps({"imports": modules})}
