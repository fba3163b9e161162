"""Participants' pages, open to anyone with a job's link."""

import secrets
import time
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.utils.crypto import constant_time_compare, salted_hmac
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from runs.crowd import assignment, orders
from runs.crowd.forms import PageForm
from runs.crowd.models import Job, Page
from runs.crowd.params import DoParams
from runs.models import Source
from runs.sql import to_json
from workflows.values import digest

COOKIE = "crowdhub_participant"
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers keep one


# Forms carry a proof of the participant's cookie in place of Django's token, which changes when somebody signs in to
# the dashboard in the same browser, and would then cost a page of answers.
@csrf_exempt
@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def task(request: HttpRequest, token: str) -> HttpResponse:
    job = get_object_or_404(Job.objects.select_related("workflow"), token=token, source=Source.LIVE)
    visit = Visit(request, job)
    response = visit.answer() if request.method == "POST" else visit.resume()
    if COOKIE not in request.COOKIES and request.method != "POST":
        secure = settings.SESSION_COOKIE_SECURE
        response.set_cookie(
            COOKIE, visit.secret, COOKIE_SECONDS, path="/tasks/", secure=secure, httponly=True, samesite="Lax"
        )
    return response


@lru_cache(maxsize=100)
def _params(text: str) -> DoParams:
    return DoParams.model_validate_json(text)


class Visit:
    def __init__(self, request: HttpRequest, job: Job) -> None:
        self.request, self.job, self.params = request, job, _params(to_json(job.params))
        self.secret = request.COOKIES.get(COOKIE) or secrets.token_urlsafe(24)
        # Different in each project, and no way back to the cookie.
        self.pseudonym = "p" + digest(f"{job.workflow.project_id} {self.secret}".encode())[:15]
        self.proof = salted_hmac("task form", self.secret, algorithm="sha256").hexdigest()[:32]

    def resume(self) -> HttpResponse:
        """Reserves nothing for a newcomer, who may be only a chat program fetching a preview."""
        participant = assignment.find_participant(self.job, self.pseudonym)
        given = participant and assignment.answers_given(self.job, participant)
        if participant and (given is not None or assignment.in_another_condition(self.job, participant)):
            return self._offer(participant)
        return self._page("welcome" if orders.is_open(self.job) else "closed")

    def answer(self) -> HttpResponse:
        form = self.request.POST
        if not constant_time_compare(form.get("proof", ""), self.proof):
            return self._page("no_cookie", status=403)
        participant = assignment.participant_named(self.job, self.pseudonym)
        if "page" not in form:
            return self._again() if assignment.next_page(self.job, participant) else self._nothing_left(participant)
        number = form["page"]
        page = (
            assignment.page_of(self.job, participant, int(number)) if number.isdecimal() and len(number) < 18 else None
        )
        if page is None:
            raise Http404
        if page.state != Page.State.SUBMITTED:
            filled = PageForm(self.params.task, assignment.shown_on(page), form, seed="", project_id=0, words={})
            if not filled.is_valid:
                return self._questions(participant, page, filled, status=400)
            seconds = round(max(time.time() - page.issued_at, 0) / len(page.unit_ids), 2)
            assignment.submit_page(
                self.job, participant, page.id, filled.responses, dict.fromkeys(page.unit_ids, seconds)
            )
        return self._again()

    def _again(self) -> HttpResponse:
        return HttpResponseRedirect(self.request.path, status=303)

    def _offer(self, participant: int) -> HttpResponse:
        if page := assignment.next_page(self.job, participant):
            return self._questions(
                participant,
                page,
                PageForm(self.params.task, assignment.shown_on(page), seed="", project_id=0, words={}),
            )
        return self._nothing_left(participant)

    def _questions(self, participant: int, page: assignment.Handout, form: PageForm, status: int = 200) -> HttpResponse:
        given = assignment.answers_given(self.job, participant)
        return self._page("questions", status=status, page=page, form=form, given=given)

    def _nothing_left(self, participant: int) -> HttpResponse:
        if assignment.in_another_condition(self.job, participant):
            return self._page("other_condition")
        given = assignment.answers_given(self.job, participant)
        if assignment.may_get_more(self.job, participant):
            return self._page("all_taken", given=given)
        return self._page("thanks" if given else "closed", given=given)

    def _page(self, name: str, status: int = 200, **context: Any) -> HttpResponse:
        context |= {"params": self.params, "title": self.params.title or "A short task", "proof": self.proof}
        return render(self.request, f"crowd/{name}.html", context, status=status)
