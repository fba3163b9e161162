"""How many people the open orders need, and buying those places against the budget."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db import transaction

from runs import services
from runs.crowd.models import Order
from runs.crowd.participation import assignment, studies
from runs.crowd.platforms.prolific import books
from runs.crowd.platforms.prolific.models import HANDED_IN, WORKING, Listing, Purchase, Submission
from runs.money.ledger import OverBudget
from runs.money.models import Shortfall
from runs.sql import query, update

_GAPS = (
    "SELECT COALESCE(SUM(gap), 0), COALESCE(MAX(gap), 0) FROM ("
    " SELECT MAX(COALESCE(demand.votes, wish.votes)) - unit.{counted} AS gap FROM crowd_demand demand"
    " JOIN crowd_order wish ON wish.id = demand.order_id JOIN crowd_unit unit ON unit.id = demand.unit_id"
    " WHERE demand.order_id IN ({orders}) GROUP BY unit.id"
    ") gaps WHERE gap > 0"
)


def people_for(answers: int, *, most_for_one_item: int, share: int) -> int:
    """Nobody answers an item twice."""
    return max(-(-answers // share), most_for_one_item)


def open_orders(study_id: int) -> list[Order]:
    """The oldest first, since it pays for what several need."""
    found = Order.objects.filter(job__study=study_id, is_open=True).select_related("job", "run").order_by("pk")
    return [order for order in found if order.job.params.get("platform") == "prolific"]


def buy_places(listing: Listing, orders: Sequence[Order]) -> None:
    """Never more than are sure to be needed: a place cannot be taken back, and whoever takes it is paid."""
    # The link leads to a block's oldest open job, so people for a later one would find no work yet.
    reached = studies.current_setup(listing.study_id).open_jobs.values()
    orders = [order for order in orders if order.job_id in reached]
    with transaction.atomic():
        for job in {order.job for order in orders}:
            assignment.free_abandoned_places(job)
    statuses = Counter(listing.submissions.values_list("status", flat=True))
    handed_in, working = (sum(statuses[status] for status in among) for among in (HANDED_IN, WORKING))
    # People at work in an earlier listing will bring answers too.
    earlier = Submission.objects.filter(listing__study=listing.study_id, status__in=WORKING, outcome="")
    elsewhere = earlier.exclude(listing=listing).count()
    served: list[Order] = []
    for order in orders:
        wanting = [*served, order]
        target = handed_in + _people_needed(listing, wanting, "answered") - elsewhere
        if target > listing.places:  # items that are on somebody's page are no work for a newcomer
            target = min(target, handed_in + working + _people_needed(listing, wanting, "taken"))
        if raise_places(listing, order, target):
            served.append(order)


def raise_places(listing: Listing, order: Order, target: int) -> bool:
    """Gives False where the order's budget does not reach."""
    lack = ""
    try:
        with transaction.atomic():
            if (more := target - listing.places) > 0:
                purchase = purchase_of(listing, order)
                update(purchase, places=purchase.places + more)
                books.cover(listing, purchase)
    except OverBudget as over:
        lack = over.wait().reason
    with transaction.atomic():
        if (purchase := purchase_of(listing, order)).lack != lack:
            update(purchase, lack=lack)
            if not lack:
                Shortfall.objects.filter(key=purchase.key).delete()
            services.wake_block(run_id=order.run_id, label=order.label)
    return not lack


def purchase_of(listing: Listing, order: Order) -> Purchase:
    """Call this in a transaction."""
    purchase, is_new = listing.purchases.get_or_create(order=order)
    if is_new:
        books.cover(listing, purchase)
    return purchase


def _people_needed(listing: Listing, orders: Sequence[Order], counted: str) -> int:
    by_job = defaultdict(list)
    for order in orders:
        by_job[order.job].append(order.pk)
    by_block: Counter[str] = Counter()
    for job, ids in by_job.items():
        [(answers, most)] = query(_GAPS.format(counted=counted, orders=", ".join(["%s"] * len(ids))), *ids)
        share = job.params.get("max_per_participant") or listing.share
        by_block[job.block_uid] += people_for(int(answers), most_for_one_item=most, share=share)
    return max(by_block.values()) if listing.study.rules.get("design") == "within" else by_block.total()
