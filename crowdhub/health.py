from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse

from runs.engine.clusters import has_workers


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    ready = has_workers()
    return HttpResponse("ok" if ready else "no workers", status=200 if ready else 503, content_type="text/plain")
