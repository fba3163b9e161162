"""What the ledger holds for a run, its sub-workflows, and the blocks that it kept from an earlier run."""

from collections import defaultdict
from statistics import median_low

from django.db.models import Sum

from runs.crowd.report.blocks import Block
from runs.crowd.report.parts import Section, Table, count
from runs.crowd.report.tasks import Study
from runs.money.amounts import Money, spell, totals
from runs.money.models import Entry, Kind, Reservation
from workflows.values import batches

TO_PEOPLE = (Kind.REWARD, Kind.BONUS)


class Pay:
    def __init__(self, blocks: list[Block], studies: list[Study]) -> None:
        names = {(block.run.pk, block.label): block.name for block in blocks}
        for block in blocks:
            if block.run.rerun_of_id and block.origin and block.spec.type == "do" and block.origin != block.run.pk:
                names[block.origin, block.label] = f"{block.name} (paid by run {block.origin})"
        found = Reservation.objects.filter(run_id__in={run_id for run_id, _ in names})
        ours = {each.pk: each for each in found if (each.run_id, each.label) in names}
        self.held = totals(Money(each.held, each.currency) for each in ours.values() if each.held)
        self.by_block: dict[tuple[str, str], list[Money]] = defaultdict(list)
        self.by_person: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))  # by currency first
        for some in batches(ours, 900):
            entries = Entry.objects.filter(reservation__in=some).values_list("reservation", "kind", "participant")
            for pk, kind, person, amount in entries.annotate(total=Sum("amount")).order_by("reservation", "kind"):
                paid = ours[pk]
                self.by_block[names[paid.run_id, paid.label], kind].append(Money(amount, paid.currency))
                if person and kind in TO_PEOPLE:
                    self.by_person[paid.currency][person] += amount
        self.reused = sum(roll.order.reused for study in studies for task in study.tasks for roll in task.rolls)

    def spent(self, *kinds: str) -> list[Money]:
        return totals(each for (_, kind), sums in self.by_block.items() if kind in (kinds or Kind) for each in sums)

    def to_people(self) -> list[str]:
        """For each currency: how many were paid, and how much."""
        lines = []
        for currency, people in self.by_person.items():
            amounts = list(people.values())
            whole, least, middle, most = (Money(f(amounts), currency) for f in (sum, min, median_low, max))
            each = f"{least} each" if least == most else f"{least} to {most} each, median {middle}"
            lines.append(f"{count(len(people), 'person', 'people')} received {whole} in all ({each})")
        return lines

    def section(self, *, is_live: bool) -> Section:
        section = Section("")
        if not is_live:
            section.notes.append("Nothing was paid: this run hired nobody.")
            return section
        if self.by_block:
            rows = [[name, Kind(kind).label, spell(totals(sums))] for (name, kind), sums in self.by_block.items()]
            section.facts.append(("Spent in all", spell(self.spent())))
            section.facts += [("Rewards and bonuses", line) for line in self.to_people()]
            section.tables.append(Table.of("From the ledger", ["Block", "For", "Amount"], rows, text_columns=2))
        else:
            section.notes.append("The ledger has no payment for this run. Pay or credit given elsewhere is not known.")
        if self.held:
            section.notes.append(f"{spell(self.held)} is still reserved, so these sums may yet rise.")
        if self.reused:
            section.notes.append(f"Other runs obtained {count(self.reused, 'answer')}. What they paid is not here.")
        return section
