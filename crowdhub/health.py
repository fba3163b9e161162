from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse

from runs.engine.clusters import has_workers
from runs.stopping import is_stopping


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    state = "stopping" if is_stopping() else "ok" if has_workers() else "no workers"
    return HttpResponse(state, status=200 if state == "ok" else 503, content_type="text/plain")
