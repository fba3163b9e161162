"""Participants' pages, open to anyone with a study's link. No address of theirs is stored or logged."""

import secrets
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import constant_time_compare, salted_hmac
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from runs.crowd import assignment
from runs.crowd.journey import Journey, Screen
from runs.crowd.models import Job, Page
from runs.crowd.screens import Drawing
from runs.crowd.submission import Reply
from runs.crowd.turns import in_turn
from runs.sql import query
from workflows.values import digest

COOKIE = "crowdhub_participant"
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers keep one


# Forms carry a proof of who the participant is in place of Django's token, which changes when somebody signs in to
# the dashboard in the same browser, and would then cost a page of answers.
@csrf_exempt
@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def task(request: HttpRequest, token: str) -> HttpResponse:
    sql = (
        "SELECT study.id, project_id FROM crowd_study study"
        " JOIN workflows_workflow workflow ON workflow.id = workflow_id"
        " JOIN workflows_project project ON project.id = project_id"
        " WHERE token = %s AND source = 'live' AND NOT is_deleted"
    )
    if not (found := query(sql, token)):
        raise Http404
    visit = Visit(request, *found[0])
    response = in_turn(visit.take)
    response["Cache-Control"] = "no-store"
    if COOKIE not in request.COOKIES and request.method != "POST" and not visit.link_key:
        secure = settings.SESSION_COOKIE_SECURE
        response.set_cookie(
            COOKIE, visit.secret, COOKIE_SECONDS, path="/tasks/", secure=secure, httponly=True, samesite="Lax"
        )
    return response


class Visit:
    def __init__(self, request: HttpRequest, study_id: int, project_id: int) -> None:
        self._posted = request.POST  # read now, so that a slow connection holds nobody else up
        self._request, self._study_id, self.link_key = request, study_id, request.GET.get("p", "")
        self.secret = self.link_key or request.COOKIES.get(COOKIE) or secrets.token_urlsafe(24)
        if self.link_key:
            sql = "SELECT pseudonym FROM crowd_personallink WHERE key = %s AND project_id = %s"
            [(self._pseudonym,)] = query(sql, self.link_key, project_id) or [("",)]
        else:
            # Different in each project, and no way back to the cookie.
            self._pseudonym = "p" + digest(f"{project_id} {self.secret}".encode())[:15]
        self._proof = salted_hmac("task form", self.secret, algorithm="sha256").hexdigest()[:32]

    def take(self) -> tuple[Callable[[], HttpResponse], Job | None]:
        """Does what was asked, inside the transaction of `in_turn`."""
        request, posted = self._request, self._posted
        is_fetch = request.headers.get("X-Requested-With") == "fetch"
        journey = Journey(self._study_id, self._pseudonym)
        drawing = Drawing(journey, self._pseudonym, self._proof)
        if not self._pseudonym or (journey.setup.rules.access == "personal" and not self.link_key):
            screen = Screen("needs_link")
        elif request.method != "POST":
            screen = journey.screen()
            if screen.name == "welcome":
                query("UPDATE crowd_study SET visits = visits + 1 WHERE id = %s", self._study_id)
        elif not constant_time_compare(posted.get("proof", ""), self._proof):
            screen = Screen("no_cookie")
        elif aside := self._act(journey, drawing, posted):
            screen = aside
        else:
            screen = journey.screen()
            if not is_fetch:
                return partial(HttpResponseRedirect, request.get_full_path(), status=303), journey.answered
        return partial(drawing.response, screen, only_main=is_fetch), journey.answered

    def _act(self, journey: Journey, drawing: Drawing, posted: Any) -> Screen | None:
        """Gives a screen only where it is not simply the next on the path."""
        action, setup = posted.get("action", ""), journey.setup
        version = {"start": setup.consent_hash, "questions": setup.questions_hash}.get(action)
        if version and posted.get("page") != version:
            return None  # the text has changed since they loaded it, so it is put to them again
        if action == "start" and not journey.begin():
            return Screen("full", may_return=True)
        if action == "decline":
            return Screen("declined")
        if action in ("instructions", "feedback"):
            journey.go_on(action)
        elif action in ("stop", "do_more"):
            journey.stop(action == "stop")
        elif action == "questions" and (screen := journey.screen()).name == "questions":
            form = drawing.questions_form(posted)
            if not form.is_valid:
                return screen
            journey.answer_questions(form.responses[0])
        elif action == "answers":
            return self._submit(journey, drawing, posted)
        return None

    def _submit(self, journey: Journey, drawing: Drawing, posted: Any) -> Screen | None:
        number = posted.get("page", "")
        is_number = number.isascii() and number.isdecimal() and len(number) < 18
        page = assignment.page_of(journey.person.participant_id, int(number)) if journey.person and is_number else None
        if page is None or not query(
            "SELECT 1 FROM crowd_job WHERE id = %s AND study_id = %s", page.job_id, self._study_id
        ):
            raise Http404
        if page.state == Page.State.SUBMITTED:
            return None
        items, check = drawing.page_forms(page, posted)
        if not (items.is_valid and (check is None or check.is_valid)):
            return Screen("page", journey.setup.condition(page.job_id), page=page)
        seconds = round(max(time.time() - page.issued_at, 0) / len(page.unit_ids), 2)
        replies = {unit_id: Reply(responses, seconds) for unit_id, responses in items.responses.items()}
        journey.submit(page, replies, check and check.responses[0]["check"])
        return None
