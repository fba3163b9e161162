"""A report as one HTML document, with its style and charts inside it."""

import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import mark_safe

from runs.crowd.report.contents import report_of
from runs.crowd.report.parts import Figure
from runs.models import Run
from workflows import audit
from workflows.analysis.images import chart_image, chart_in
from workflows.errors import Refusal

MAX_CHARTS = 12
MAX_IMAGE_BYTES = 500_000
DRAWING_SECONDS = 60  # after which no further chart is begun
ELSEWHERE = "Download it from the run's page."


def content_policy() -> str:
    """Also written into the file, so that it can load and run nothing wherever it is opened."""
    style = b64encode(sha256(_style().encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{style}'; img-src data:; base-uri 'none'; form-action 'none'"


def report_html(run: Run, *, is_download: bool = True) -> str:
    """On the site, it also has links back to the run and to the file."""
    report = report_of(run)
    figures = [figure for sections in report.chapters.values() for each in sections for figure in each.figures]
    for figure in figures[MAX_CHARTS:]:
        figure.problem = f"A report holds {MAX_CHARTS} charts. {ELSEWHERE}"
    specs = [chart_in(figure.chart) for figure in figures[:MAX_CHARTS]]  # read here: the threads have no database
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(partial(_draw, time.monotonic() + DRAWING_SECONDS), figures, specs))
    if is_download:
        audit.record(run.project_id, "exported", f"Exported the report of run {run.pk}")
    context = {"style": mark_safe(_style()), "policy": content_policy(), "written": timezone.now()}
    return render_to_string("report/report.html", context | {"report": report, "has_links": not is_download})


def file_name(run: Run) -> str:
    return f"run-{run.pk}{f'-{run.source}' * run.is_rehearsal}-report.html"


def _style() -> str:
    return str(render_to_string("report/report.css"))


def _draw(deadline: float, figure: Figure, spec: Any) -> None:
    if time.monotonic() > deadline:
        figure.problem = f"There was no time to draw this chart. {ELSEWHERE}"
        return
    try:
        image = chart_image(spec, "svg")
    except Refusal as refusal:
        figure.problem = str(refusal)
        return
    if len(image) > MAX_IMAGE_BYTES:
        figure.problem = f"This chart is too large for a report. {ELSEWHERE}"
    else:  # as an image, so that the ids inside one chart cannot clash with another's
        figure.image = f"data:image/svg+xml;base64,{b64encode(image).decode()}"
