"""Finds and searched ground for maps, GPS units and spreadsheets."""

import html
import json
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from mmaerial.io.tables import csv_table
from mmaerial.review.find_rows import COLUMNS, Row
from mmaerial.review.words import counted

# Under "well" and "poorly": polygons, each a list of rings of (lon, lat).
Coverage = dict[str, list[list[list[list[float]]]]]
_COLOURS = {
    "accepted": "00e676",
    "open": "ffb000",
    "rejected": "8d989f",
    "well": "1fa34a",
    "poorly": "ff8c00",
}
_GPX_SYMBOLS = {"accepted": "Flag, Green", "open": "Pin, Blue", "rejected": "Waypoint"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_csv(rows: list[Row]) -> str:
    return "\ufeff" + csv_table(rows, COLUMNS)  # The mark tells Excel that the text is UTF-8.


def to_geojson(rows: list[Row], about: str) -> str:
    """`title`, `description` and the colours are simplestyle's properties, which CalTopo reads."""
    features = []
    for row in rows:
        point = {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
        properties = row | {"marker-color": f"#{_COLOURS[row['review']]}"}
        features.append((None if row["lon"] is None else point, properties))
    return _feature_collection(features, about)


def to_kml(rows: list[Row], about: str) -> bytes:
    root, document = _kml_document("mmaerial finds", about)
    for verdict in _GPX_SYMBOLS:
        icon = SubElement(SubElement(document, "Style", id=verdict), "IconStyle")
        _text(icon, "color", _kml_colour(verdict, 255))
        _text(icon, "scale", "1.4" if verdict == "accepted" else "0.8")
    for row in rows:
        mark = _placemark(document, row["title"], row["description"], row["review"])
        if row["lon"] is not None:
            _text(SubElement(mark, "Point"), "coordinates", f"{row['lon']:.8f},{row['lat']:.8f}")
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def to_gpx(rows: list[Row], about: str) -> bytes:
    root = Element(
        "gpx", version="1.1", creator="mmaerial", xmlns="http://www.topografix.com/GPX/1/1"
    )
    located = [row for row in rows if row["lon"] is not None]
    if missing := len(rows) - len(located):
        about = f"Missing here, for lack of a position: {counted(missing, 'find')}. {about}"
    _text(SubElement(root, "metadata"), "desc", about)
    for row in located:
        point = SubElement(root, "wpt", lat=f"{row['lat']:.8f}", lon=f"{row['lon']:.8f}")
        _text(point, "name", row["title"])
        _text(point, "desc", row["description"])
        _text(point, "sym", _GPX_SYMBOLS[row["review"]])
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def coverage_to_geojson(coverage: Coverage, about: str) -> str:
    features = []
    for quality, polygons in coverage.items():
        colour = f"#{_COLOURS[quality]}"
        properties = {"title": f"Searched {quality}", "searched": quality}
        style = {"stroke": colour, "fill": colour, "fill-opacity": 0.2}
        features += [({"type": "Polygon", "coordinates": p}, properties | style) for p in polygons]
    return _feature_collection(features, about)


def coverage_to_kml(coverage: Coverage, about: str) -> bytes:
    root, document = _kml_document("mmaerial searched ground", about)
    for quality in coverage:
        style = SubElement(document, "Style", id=quality)
        _text(SubElement(style, "LineStyle"), "color", _kml_colour(quality, 255))
        _text(SubElement(style, "PolyStyle"), "color", _kml_colour(quality, 64))
    for quality, polygons in coverage.items():
        for rings in polygons:
            shape = SubElement(_placemark(document, f"Searched {quality}", "", quality), "Polygon")
            for index, ring in enumerate(rings):
                boundary = SubElement(shape, "innerBoundaryIs" if index else "outerBoundaryIs")
                points = " ".join(f"{lon:.7f},{lat:.7f}" for lon, lat in ring)
                _text(SubElement(boundary, "LinearRing"), "coordinates", points)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def _feature_collection(features: list, about: str) -> str:
    members = [{"type": "Feature", "geometry": g, "properties": p} for g, p in features]
    return json.dumps({"type": "FeatureCollection", "description": about, "features": members})


def _kml_document(name: str, about: str) -> tuple[Element, Element]:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    return root, _named(SubElement(root, "Document"), name, about)


def _placemark(document: Element, name: str, description: str, style: str) -> Element:
    mark = _named(SubElement(document, "Placemark"), name, description)
    _text(mark, "styleUrl", f"#{style}")
    return mark


def _named(feature: Element, name: str, description: str) -> Element:
    _text(feature, "name", name)
    # Viewers render descriptions as HTML, so users' text is escaped once more than XML needs.
    _text(feature, "description", html.escape(description))
    return feature


def _kml_colour(name: str, opacity: int) -> str:
    """KML's order is alpha, blue, green, red."""
    return bytes([opacity, *bytes.fromhex(_COLOURS[name])[::-1]]).hex()


def _text(parent: Element, tag: str, text: str) -> None:
    SubElement(parent, tag).text = _NOT_XML.sub("\ufffd", text)
