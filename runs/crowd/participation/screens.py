"""Drawing each screen of a participant's path."""

from typing import Any

from django.http import HttpResponse, QueryDict
from django.template.loader import render_to_string

from runs.crowd.models import Answer
from runs.crowd.participation import assignment
from runs.crowd.participation.assignment import Handout
from runs.crowd.participation.forms import PageForm
from runs.crowd.participation.journey import Journey, Screen
from runs.crowd.participation.markdown import markdown_html
from runs.crowd.platforms.base import Ending
from runs.crowd.rehearsals.responses import describe, is_right

STATUSES = {"no_cookie": 403, "needs_link": 403, "bad_link": 403}
TEMPLATES = ("welcome", "instructions", "questions", "page", "feedback", "thanks")  # any other screen is a notice
RIGHT_TO_LEFT = ("ar", "fa", "he", "ur", "ps", "yi", "dv", "ckb")


class Drawing:
    def __init__(self, journey: Journey, pseudonym: str, proof: str) -> None:
        self._journey, self._pseudonym, self._proof = journey, pseudonym, proof
        self._posted: dict[object, Any] = {}  # forms as they were filled in, to be drawn again with their errors

    def questions_form(self, posted: QueryDict | None = None) -> PageForm:
        if posted is not None or "questions" not in self._posted:
            self._posted["questions"] = self._form(self._journey.setup.rules.questions, {0: {}}, posted)
        form: PageForm = self._posted["questions"]
        return form

    def page_forms(self, page: Handout, posted: QueryDict | None = None) -> tuple[PageForm, PageForm | None]:
        if posted is not None or page.id not in self._posted:
            condition, shown = self._journey.setup.condition(page.job_id), assignment.shown_on(page.unit_ids)
            check = page.check and self._form([page.check.as_question()], {0: {}}, posted)
            self._posted[page.id] = self._form(condition.params.task, shown, posted, condition.blank_questions), check
        forms: tuple[PageForm, PageForm | None] = self._posted[page.id]
        return forms

    def response(self, screen: Screen, ending: Ending, *, only_main: bool) -> HttpResponse:
        """The page's script needs only the part that it swaps in."""
        setup = self._journey.setup
        rules, words = setup.rules, setup.words
        titles = {setup.condition(job_id).params.title for job_id in setup.open_jobs.values()}
        title = screen.condition.params.title if screen.condition else titles.pop() if len(titles) == 1 else ""
        context: dict[str, Any] = {
            "layout": "crowd/main.html" if only_main else "base_bare.html",
            "words": words,
            "language": rules.language,
            "direction": "rtl" if rules.language.partition("-")[0] in RIGHT_TO_LEFT else "ltr",
            "title": title or words["untitled"],
            "proof": self._proof,
            "screen": screen,
            "instructions": self._html(screen.condition.params.instructions) if screen.condition else "",
            "ending": ending,
            "is_whole_share": setup.platform.is_whole_share,
            **self._particulars(screen),
        }
        if ending != Ending():  # a code of ours would mean nothing to their platform
            context["code"] = ending.code
        if ending.redirect and context.get("text") == words["thanks_text"]:
            context["text"] = words["go_back_text"]
        template = screen.name if screen.name in TEMPLATES else "notice"
        status = 400 if context.get("has_errors") else STATUSES.get(screen.name, 200)
        return HttpResponse(render_to_string(f"crowd/{template}.html", context), status=status)

    def _particulars(self, screen: Screen) -> dict[str, Any]:
        journey = self._journey
        rules, words = journey.setup.rules, journey.setup.words
        if screen.name == "welcome":
            return {"consent": self._html(rules.consent), "version": journey.setup.consent_hash}
        if screen.name == "questions":
            form = self.questions_form()
            return {"form": form, "has_errors": not form.is_valid, "version": journey.setup.questions_hash}
        if screen.page:
            form, check = self.page_forms(screen.page)
            has_errors = not (form.is_valid and (check is None or check.is_valid))
            stage = {"heading": words.get(screen.page.stage), "text": words.get(f"{screen.page.stage}_text")}
            return {"form": form, "check": check, "has_errors": has_errors, "saved": self._saved(), **stage}
        if screen.name == "feedback":
            return self._feedback(screen)
        if screen.name == "thanks" and journey.person:
            stopped = journey.person.has_stopped and screen.may_return
            return {
                "debrief": "" if screen.may_return else self._html(rules.debrief),
                "awaits_debrief": screen.may_return and bool(rules.debrief),
                "code": journey.person.code,
                "saved": self._saved(),
                "stopped": stopped,
                "text": words[f"{screen.why}_text" if screen.may_return and not stopped else "thanks_text"],
            }
        return {"heading": words[screen.name], "text": words.get(f"{screen.name}_text")}

    def _feedback(self, screen: Screen) -> dict[str, Any]:
        assert screen.condition and screen.enrolment
        practice = Answer.objects.filter(
            participant_id=screen.enrolment.participant_id, job=screen.condition.job, status="training"
        )
        answer = practice.select_related("unit").latest("pk")
        shown, gold, params = answer.unit.shown, answer.unit.gold or {}, screen.condition.params
        words = self._journey.setup.words
        marks = [
            {
                "question": question.question or question.name,
                "is_right": is_right(question, answer.responses[question.name], gold[question.name]["accepted"]),
                "given": describe(question, answer.responses[question.name], shown, words),
                "expected": " / ".join(
                    describe(question, each, shown, words) for each in gold[question.name]["accepted"]
                ),
                "reason": gold[question.name]["reason"],
            }
            for question in params.questions
            if question.name in gold
        ]
        expected = {answer.unit_id: {name: each["accepted"][0] for name, each in gold.items()}}
        return {"marks": marks, "form": self._form(params.task, {answer.unit_id: shown}, None).displaying(expected)}

    def _form(
        self,
        elements: Any,
        shown: dict[int, dict[str, str]],
        posted: QueryDict | None,
        blanks: dict[int, str] | None = None,
    ) -> PageForm:
        setup = self._journey.setup
        return PageForm(
            elements,
            shown,
            posted,
            seed=self._pseudonym,
            project_id=setup.project_id,
            words=setup.words,
            blank_questions=blanks,
        )

    def _html(self, markdown: str) -> str:
        return markdown_html(markdown, self._journey.setup.project_id) if markdown else ""

    def _saved(self) -> str:
        given = self._journey.answers_given()
        return self._journey.setup.words["saved"].replace("{n}", str(given)) if given else ""
