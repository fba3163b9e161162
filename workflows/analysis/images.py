"""A chart as an SVG or PNG file, drawn by vl-convert.

A lambda can give any specification, so each is drawn in a process of its own, with no environment and with limits.
"""

import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import BoundedSemaphore
from typing import Any, Literal

import orjson
import psutil

from workflows.errors import Refusal
from workflows.values import Value

ImageFormat = Literal["svg", "png"]

IMAGE_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
CHART_BYTES = 4_000_000
SECONDS = 60
MEMORY_BYTES = 1_500_000_000
WIDTH = 640  # of a chart that would fill its container

_turns = BoundedSemaphore(2)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def chart_in(value: Value) -> dict[str, Any] | None:
    """The specification in an output of the form {"chart": ...}."""
    data = None if value.is_table or value.size > CHART_BYTES else value.data()
    is_chart = isinstance(data, dict) and list(data) == ["chart"] and isinstance(data["chart"], dict)
    return data["chart"] if data and is_chart else None


def chart_image(spec: dict[str, Any], format: ImageFormat) -> bytes:
    """On white, whatever the page's theme. The SVG holds only shapes and text; the PNG has 300 pixels to the inch."""
    spec = {key: part for key, part in _drawable(spec).items() if key != "usermeta"}
    if spec.get("width") == "container":
        spec["width"] = WIDTH
    command = [sys.executable, "-P", str(Path(__file__).with_name("image_worker.py")), format]
    with _turns, TemporaryFile() as request:
        request.write(orjson.dumps(spec))
        request.seek(0)
        with subprocess.Popen(
            command, stdin=request, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env={}
        ) as process:
            try:
                image, errors = _output_of(process)
            finally:
                process.kill()
    if process.returncode:
        reason = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise Refusal(f"This chart cannot be drawn. Check its specification. {reason}")
    return image


def _output_of(process: subprocess.Popen[bytes]) -> tuple[bytes, bytes]:
    deadline = time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.1)
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(process.pid).memory_info().rss > MEMORY_BYTES:
                break
    raise Refusal("This chart takes too much time or memory to draw. Give it less data.")


def _drawable(part: Any, *, is_data: bool = False) -> Any:
    """The specification without the characters that XML cannot hold. One that names an address is refused."""
    if isinstance(part, str):
        return _NOT_XML.sub("\ufffd", part)
    if isinstance(part, list):
        return [_drawable(each, is_data=is_data) for each in part]
    if not isinstance(part, dict):
        return part
    if "url" in part and not is_data:
        raise Refusal("A chart cannot load a URL. Put its data in the specification, and leave out images.")
    return {key: _drawable(each, is_data=is_data or key in ("values", "datasets")) for key, each in part.items()}
