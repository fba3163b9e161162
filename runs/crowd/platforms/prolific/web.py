"""A study's Prolific tab, and the same in the REST API. The page's buttons call these routes."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import include, path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from runs.crowd.models import Study
from runs.crowd.platforms.prolific import review, steering
from runs.crowd.platforms.prolific.models import HOLDING, Bonus, Issue, Listing, Submission
from runs.crowd.web.api import DONE, StudyRoutes
from runs.crowd.web.pages import PAGE_SIZE, open_study, study_page
from workflows.web.api import checked

OUTCOMES = {
    "completed": "Reached the last page",
    "screened_out": "Screened out",
    "no_consent": "Did not agree",
    "full": "Found no work",
    "closed": "Found no work",
}


class ProlificListingSerializer(serializers.ModelSerializer[Listing]):
    """Amounts are minor units."""

    prolific_id = serializers.CharField(source="remote_id")
    reward = serializers.IntegerField()
    places = serializers.IntegerField()
    places_taken = serializers.SerializerMethodField()
    spent = serializers.SerializerMethodField()
    pay_warning = serializers.SerializerMethodField()

    class Meta:
        model = Listing
        fields = [
            *("id", "prolific_id", "title", "status", "is_closed", "currency", "reward", "places", "places_taken"),
            *("spent", "trouble", "pay_warning"),
        ]

    def get_places_taken(self, listing: Listing) -> int:
        return listing.submissions.filter(status__in=HOLDING).count()

    def get_spent(self, listing: Listing) -> int:
        return int(
            sum(each.paid + each.charged for each in listing.purchases.all()) + listing.booked.get("adjustment", 0)
        )

    def get_pay_warning(self, listing: Listing) -> str:
        return review.pay_warning(listing)


class ProlificBonusSerializer(serializers.ModelSerializer[Bonus]):
    reason = serializers.CharField()
    state = serializers.CharField()
    decisions = serializers.SerializerMethodField()

    class Meta:
        model = Bonus
        fields = ["id", "reason", "amount", "state", "error", "decisions"]

    def get_decisions(self, bonus: Bonus) -> list[str]:
        return review.bonus_choices(bonus)


class ProlificSubmissionSerializer(serializers.ModelSerializer[Submission]):
    worker = serializers.CharField()
    issue = serializers.CharField(help_text=f"Empty, or one of: {', '.join(Issue.values)}.")
    decision = serializers.CharField()
    decisions = serializers.SerializerMethodField(help_text="Those that can be taken now.")
    bonuses = ProlificBonusSerializer(many=True)

    class Meta:
        model = Submission
        fields = [
            *("id", "listing", "worker", "status", "seconds", "answers", "outcome", "issue"),
            *("decision", "decided_by", "error", "decisions", "bonuses"),
        ]

    def get_decisions(self, row: Submission) -> list[str]:
        return review.choices(row)


class ProlificQuery(serializers.Serializer[Any]):
    to_review = serializers.BooleanField(default=False, help_text="Only those that do not match.")


class ProlificDecisionSerializer(serializers.Serializer[Any]):
    decision = serializers.CharField(help_text="approve, reject, return, retry, pay or dismiss.")
    message = serializers.CharField(default="", allow_blank=True, max_length=5000, help_text="To reject or return.")
    category = serializers.CharField(default="", allow_blank=True, help_text=", ".join(review.CATEGORIES))


class ProlificBonusDecisionSerializer(serializers.Serializer[Any]):
    decision = serializers.CharField(help_text="pay or drop.")


def submissions_of(study: Study, to_review: bool = False) -> QuerySet[Submission]:
    """Those that need a person come first."""
    rows = Submission.objects.filter(listing__study=study).select_related("listing", "participant")
    rows = rows.exclude(issue="") if to_review else rows
    return rows.prefetch_related("bonuses").order_by(Case(When(issue="", then=1), default=0), "-pk")


class Prolific(StudyRoutes):
    filter_backends = ()

    @extend_schema(summary="List a study's listings on Prolific", responses=ProlificListingSerializer(many=True))
    @action(["get"], detail=True, url_path="prolific/listings")
    def listings(self, request: Request, pk: str) -> Response:
        return self.paged(self.get_object().listings.order_by("pk"), ProlificListingSerializer)

    @extend_schema(
        summary="List Prolific submissions",
        parameters=[ProlificQuery],
        responses=ProlificSubmissionSerializer(many=True),
    )
    @action(["get"], detail=True, url_path="prolific/submissions")
    def submissions(self, request: Request, pk: str) -> Response:
        found = submissions_of(self.get_object(), **checked(ProlificQuery, request.query_params))
        return self.paged(found, ProlificSubmissionSerializer)

    @extend_schema(summary="Decide about a Prolific submission", request=ProlificDecisionSerializer, **DONE)
    @action(["post"], detail=True, url_path=r"prolific/submissions/(?P<submission_id>[0-9]{1,18})/decide")
    def decide(self, request: Request, pk: str, submission_id: int) -> Response:
        """It is stored at once, and Prolific is told in the background."""
        row = get_object_or_404(Submission, listing__study=self.live_study(), pk=submission_id)
        review.decide(row, by=request.user, **checked(ProlificDecisionSerializer, request.data))
        return Response(status=204)

    @extend_schema(summary="Pay or drop a doubtful bonus", request=ProlificBonusDecisionSerializer, **DONE)
    @action(["post"], detail=True, url_path=r"prolific/bonuses/(?P<bonus_id>[0-9]{1,18})/decide")
    def decide_bonus(self, request: Request, pk: str, bonus_id: int) -> Response:
        bonus = get_object_or_404(Bonus, submission__listing__study=self.live_study(), pk=bonus_id)
        review.decide_bonus(bonus, **checked(ProlificBonusDecisionSerializer, request.data))
        return Response(status=204)

    @extend_schema(summary="Check with Prolific now", request=None, **DONE)
    @action(["post"], detail=True, url_path="prolific/check")
    def check(self, request: Request, pk: str) -> Response:
        review.look_again(self.live_study())
        return Response(status=204)

    @extend_schema(summary="Publish again what was stopped on Prolific's site", request=None, **DONE)
    @action(["post"], detail=True, url_path="prolific/publish-again")
    def publish_again(self, request: Request, pk: str) -> Response:
        review.publish_again(self.live_study())
        return Response(status=204)


def review_page(request: HttpRequest, study_id: int, live: bool = False) -> HttpResponse:
    study, context = open_study(request, study_id)
    page = Paginator(submissions_of(study), PAGE_SIZE).get_page(request.GET.get("page"))
    context |= {
        "listings": [_listing(each) for each in study.listings.order_by("-pk")],
        "page_obj": page,
        "rows": [_row(each) for each in page],
        "to_review": submissions_of(study, to_review=True).count(),
        "categories": review.CATEGORIES.items(),
        "least_message": review.LEAST_MESSAGE,
    }
    return study_page(request, "prolific", context, live)


def _listing(listing: Listing) -> dict[str, Any]:
    shown = ProlificListingSerializer(listing).data
    amounts = {name: listing.money(shown[name]) for name in ("reward", "spent")}
    return {**shown, **amounts, "was_stopped_there": listing.trouble == steering.STOPPED_THERE}


def _row(row: Submission) -> dict[str, Any]:
    arrival = "Never arrived" if row.answers_before is None else "Arrived"
    return {
        "submission": row,
        "here": OUTCOMES.get(row.outcome, arrival),
        "minutes": row.seconds and row.seconds / 60,
        "choices": review.choices(row),
        "reward": row.listing.money(row.listing.reward),
        "bonuses": [(each, row.listing.money(each.amount), review.bonus_choices(each)) for each in row.bonuses.all()],
    }


router = SimpleRouter()
router.register("studies", Prolific, basename="study-prolific")

urlpatterns = [
    path("studies/<int:study_id>/prolific/", review_page),
    path("live/studies/<int:study_id>/prolific/", review_page, {"live": True}),
    path("api/", include(router.urls)),
]
