"""Participants' pages, open to anyone with a study's link. No address of theirs is stored or logged."""

import secrets
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import constant_time_compare, salted_hmac
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from runs import clock
from runs.crowd.models import Job, Page
from runs.crowd.participation import admission, assignment
from runs.crowd.participation.journey import Journey, Screen
from runs.crowd.participation.screens import Drawing
from runs.crowd.participation.studies import current_setup
from runs.crowd.participation.submission import Reply
from runs.crowd.participation.turns import in_turn
from runs.crowd.platforms.base import Ending, TurnedAway
from runs.crowd.recruiting import arrivals
from runs.sql import query
from workflows.rates import Rate
from workflows.values import digest

COOKIE = "crowdhub_participant"
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers keep one
NEWCOMERS = Rate(2000, seconds=3600)  # to one study, from one address; each holds places for minutes


# Forms carry a proof of who the participant is in place of Django's token, which changes when somebody signs in to
# the dashboard in the same browser, and would then cost a page of answers.
@csrf_exempt
@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def task(request: HttpRequest, token: str) -> HttpResponse:
    sql = (
        "SELECT study.id, project_id, platform FROM crowd_study study"
        " JOIN workflows_workflow workflow ON workflow.id = workflow_id"
        " JOIN workflows_project project ON project.id = project_id"
        " WHERE token = %s AND source = 'live' AND NOT is_deleted"
    )
    if not (found := query(sql, token)):
        raise Http404
    [(study_id, project_id, platform)] = found
    visit = Visit(request, study_id, project_id)
    if platform != "link":
        visit.ask_platform()
    response = in_turn(visit.take)
    if visit.should_be_sent_again:
        response.status_code = 503  # the page's script then keeps the answers, and tries again
    response["Cache-Control"] = "no-store"
    if COOKIE not in request.COOKIES and request.method != "POST" and visit.needs_cookie:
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
        self._arrival: arrivals.Arrival | None = None
        self._turned_away = ""

    @property
    def needs_cookie(self) -> bool:
        return not (self.link_key or self._arrival or self._turned_away)

    @property
    def should_be_sent_again(self) -> bool:
        return self._turned_away == "not_now" and self._posted.get("action") == "answers"

    @cached_property
    def _proof(self) -> str:
        return salted_hmac("task form", self.secret, algorithm="sha256").hexdigest()[:32]

    def ask_platform(self) -> None:
        """Before the transaction. Whoever it names is the same person in any browser."""
        setup = current_setup(self._study_id)
        if not setup.study.takes_visitors:
            raise Http404
        try:
            self._arrival = arrivals.arrive(setup, self._request.GET.dict())
        except TurnedAway as turned:
            self._turned_away = turned.notice if turned.notice in setup.words else "bad_link"
        if self._arrival:
            self._pseudonym = self.secret = self._arrival.pseudonym

    def take(self) -> tuple[Callable[[], HttpResponse], Job | None]:
        """Does what was asked, inside the transaction of `in_turn`."""
        request, posted = self._request, self._posted
        is_fetch, is_redirected = request.headers.get("X-Requested-With") == "fetch", False
        journey = Journey(self._study_id, self._pseudonym, recruit=self._arrival.person if self._arrival else None)
        drawing = Drawing(journey, self._pseudonym, self._proof)
        if self._turned_away:
            screen = Screen(self._turned_away, may_return=self._turned_away == "not_now")
        elif not self._pseudonym or (journey.setup.rules.access == "personal" and self.needs_cookie):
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
            is_redirected = not is_fetch
        ending = arrivals.see_off(journey, self._arrival, screen) if self._arrival else Ending()
        if is_redirected:
            return partial(HttpResponseRedirect, request.get_full_path(), status=303), journey.answered
        return partial(drawing.response, screen, ending, only_main=is_fetch), journey.answered

    def _act(self, journey: Journey, drawing: Drawing, posted: Any) -> Screen | None:
        """Gives a screen only where it is not simply the next on the path."""
        action, setup = posted.get("action", ""), journey.setup
        version = {"start": setup.consent_hash, "questions": setup.questions_hash}.get(action)
        if version and posted.get("page") != version:
            return None  # the text has changed since they loaded it, so it is put to them again
        if action == "start" and self._is_one_newcomer_too_many(journey):
            return Screen("not_now", may_return=True)
        if action == "start" and not journey.begin(self._arm_recruited_for(journey)):
            return Screen("full", may_return=True)
        if action == "decline":
            return Screen("declined")
        if action in ("instructions", "feedback"):
            journey.go_on(action)
        elif action in ("stop", "do_more"):
            if not (action == "stop" and setup.platform.is_whole_share and journey.screen().name != "thanks"):
                journey.stop(action == "stop")
        elif action == "questions" and (screen := journey.screen()).name == "questions":
            form = drawing.questions_form(posted)
            if not form.is_valid:
                return screen
            journey.answer_questions(form.responses[0])
        elif action == "answers":
            return self._submit(journey, drawing, posted)
        return None

    def _is_one_newcomer_too_many(self, journey: Journey) -> bool:
        """Whoever has a personal link, or was sent by a platform, was invited."""
        is_stranger = self.needs_cookie and not journey.person
        return is_stranger and bool(NEWCOMERS.take(self._request.META.get("REMOTE_ADDR", ""), self._study_id))

    def _arm_recruited_for(self, journey: Journey) -> str | None:
        condition = self._arrival and self._arrival.person.condition
        return condition if condition and condition in admission.arms_of(journey.setup) else None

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
        now = clock.now()  # if it was put back meanwhile, the time is unknown, and must not count as too quick
        seconds = round((now - page.issued_at) / len(page.unit_ids), 2) if 0 < page.issued_at <= now else None
        replies = {unit_id: Reply(responses, seconds) for unit_id, responses in items.responses.items()}
        journey.submit(page, replies, check and check.responses[0]["check"])
        return None
