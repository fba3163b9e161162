"""The script that draws one chart: a specification on standard input, the format as its argument, the image out."""

import sys
from xml.etree import ElementTree

import vl_convert

SVG = "http://www.w3.org/2000/svg"
PPI = 300
MOST_PIXELS = 40e6
# Labels are measured in Arial's widths, and a reader who lacks it sees them in a font that may be a seventh wider.
PADDING = {"left": 36, "right": 36, "top": 5, "bottom": 5}
CONFIG = {"background": "white", "padding": PADDING, "font": "Helvetica, Arial, sans-serif", "view": {"stroke": None}}
SHAPES = {"svg", "g", "defs", "path", "rect", "line", "text", "tspan", "clipPath", "stop"}
GRADIENTS = {"linearGradient", "radialGradient", "pattern"}


def plain_svg(spec: str) -> ElementTree.Element:
    """Only shapes and text, so that neither the PNG's renderer nor whoever opens the file fetches or runs anything."""
    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec, config=CONFIG, allowed_base_urls=[]))
    for element in root.iter():
        if element.tag.removeprefix(f"{{{SVG}}}") not in SHAPES | GRADIENTS:
            element.tag = f"{{{SVG}}}g"
        element.attrib = {name: value for name, value in element.items() if _is_inert(name, value.lower())}
    return root


def _is_inert(name: str, value: str) -> bool:
    points_outside = "\\" in value or "url(" in value.replace("url(#", "") or "image" in value
    return name.startswith("aria-") or not (name.startswith("on") or name.endswith("href") or points_outside)


def draw(spec: str, format: str) -> bytes:
    root = plain_svg(spec)
    ElementTree.register_namespace("", SVG)
    svg = ElementTree.tostring(root, encoding="unicode")
    if format == "svg":
        return svg.encode()
    area = max(float(root.attrib["width"]) * float(root.attrib["height"]), 1)
    return vl_convert.svg_to_png(svg, ppi=min(PPI, 72 * (MOST_PIXELS / area) ** 0.5))


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(draw(sys.stdin.buffer.read().decode(), sys.argv[1]))
    except (ValueError, ElementTree.ParseError) as error:
        sys.exit(" ".join(str(error).split("\n    at ")[0].split())[:300])
