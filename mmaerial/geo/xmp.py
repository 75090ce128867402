"""The properties of a photo's XMP packet."""

import math
from fractions import Fraction
from typing import Any

from PIL import Image

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"


def number(value: Any) -> float | None:
    """A finite number, which XMP may write as a fraction."""
    try:
        result = float(Fraction(value) if isinstance(value, str) and "/" in value else value)
    except TypeError, ValueError, ArithmeticError:
        return None
    return result if math.isfinite(result) else None


class Properties(dict[str, str]):
    """Texts by name. A structure's field is named "Structure.Field"."""

    def number(self, *names: str) -> float | None:
        """The first of these that is a number."""
        numbers = (number(self.get(name)) for name in names)
        return next((value for value in numbers if value is not None), None)

    def get_numbers(self, name: str) -> list[float]:
        """Parse an array, or comma-separated numbers after an optional "prefix;". [] if invalid."""
        values = [number(part) for part in self.get(name, "").rpartition(";")[2].split(",")]
        return [] if None in values else [value or 0.0 for value in values]


class Xmp:
    """XMP allows a property as an attribute or as an element, and cameras write broken XML."""

    def __init__(self, header: Image.Image) -> None:
        packet = header.info.get("xmp", b"")  # A TIFF may type it as text.
        packet = packet[0] if isinstance(packet, tuple) and packet else packet
        packet = packet.encode() if isinstance(packet, str) else bytes(packet)
        self._found: list[tuple[str, str, str]] = []
        # rasterio writes the packet after the prefix "xml:XMP=".
        if packet := packet.removeprefix(b"xml:XMP=").strip(b"\0 \n"):
            from lxml import etree  # Most maps and crops have no packet, and start sooner so.

            parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
            if (root := etree.fromstring(packet, parser)) is not None:
                self._gather(root, "")

    def within(self, *namespaces: str) -> Properties:
        """The properties whose namespace holds one of these words."""
        return Properties(
            (name, text)
            for namespace, name, text in self._found
            if any(word in namespace for word in namespaces)
        )

    def _gather(self, element: Any, structure: str) -> None:
        for tag, text in element.attrib.items():
            self._add(tag, structure, text)
        for child in element.iterchildren("*"):
            items = [item.text or "" for item in child.iterfind(f"{_RDF}Seq/{_RDF}li")]
            name = self._add(child.tag, structure, ",".join(items) or child.text or "")
            self._gather(child, structure if child.tag.startswith(_RDF) else f"{name}.")

    def _add(self, tag: str, structure: str, text: str) -> str:
        # A prefix that was never declared stays in the tag, and stands for its namespace.
        namespace, _, name = tag.replace("}", ":").rpartition(":")
        self._found.append((namespace.casefold(), structure + name, text.strip()))
        return structure + name
