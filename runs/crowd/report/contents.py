"""Everything that a run's report says."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice

from runs.crowd.report import design, flow, methods_collection
from runs.crowd.report.blocks import Block, blocks_of
from runs.crowd.report.methods_analysis import of_analysis
from runs.crowd.report.parts import Section, count, listed, quoted
from runs.crowd.report.pay import Pay
from runs.crowd.report.references import References
from runs.crowd.report.results import result_of
from runs.crowd.report.tasks import Study, studies_in
from runs.engine.frozen import load_plan
from runs.engine.scripts import script_of
from runs.engine.states import State
from runs.models import Run, Source

MAX_SECTIONS = 30  # of each chapter
SOURCES: dict[str, str] = {
    Source.LIVE: "",
    Source.SIMULATED: "This was a rehearsal: every answer was simulated, and no person or model was asked.",
    Source.REPLAYED: "This was a rehearsal: every answer was replayed from a recording, and nobody was asked.",
}
FROM_A_BUNDLE = "This run was reproduced from the bundle of a {} run, and nobody was asked."


@dataclass
class Report:
    run: Run
    title: str
    description: str
    version: str
    warnings: list[str]  # that it is no finished, live run
    methods: str
    cautions: list[str]
    chapters: dict[str, list[Section]]
    references: list[str]


def report_of(run: Run) -> Report:
    blocks, references = list(blocks_of(run)), References()
    studies, is_live = studies_in(blocks), run.source == Source.LIVE
    pay, spec = Pay(blocks, studies), load_plan(run.graph_id).spec
    latest = [block for block in blocks if block.is_last_round]
    agreements = _results([block for block in latest if block.spec.type == "agreement"])
    results = _results([block for block in latest if block.spec.type != "agreement"])
    warnings = list(filter(None, [_provenance(run), _unfinished(run)]))
    seed = f", with the seed {run.seed}" if run.source in (Source.SIMULATED, Source.REPLAYED) else ""
    sentences = [
        *warnings,
        *(each for study in studies[:MAX_SECTIONS] for each in methods_collection.of_study(study, references)),
        *methods_collection.of_pay(pay),
        *of_analysis([block for block, _ in (agreements + results)[:MAX_SECTIONS]], references),
        f"The workflow was run with CrowdHub{seed}.",
    ]
    tasks = (design.task_design(task, study) for study in studies for task in study.tasks)
    chapters = {
        "Design": [Section("", tables=[design.workflow_table(blocks)]), *_capped(tasks)],
        _flow_title(studies): _capped(map(flow.flow_of, studies)),
        "Pay": [pay.section(is_live=is_live)],
        "Agreement": _capped(section for _, section in agreements)
        or [Section("", notes=["It was not measured. An Agreement block after a crowd task measures it."])],
        "Results": _capped(section for _, section in results)
        or [Section("", notes=["The workflow has no analysis block. Its outputs are on the run's page."])],
    }
    is_cut = max(len(studies), len(results + agreements)) > MAX_SECTIONS
    cautions = [*_cautions(latest, studies), *["The paragraph covers only the first blocks of this run."] * is_cut]
    return Report(
        run,
        spec.name,
        spec.description,
        version("crowdhub"),
        warnings,
        " ".join(sentences),
        cautions,
        {title: sections for title, sections in chapters.items() if sections},
        references.in_full(),
    )


def _results(blocks: list[Block]) -> list[tuple[Block, Section]]:
    found = ((block, section) for block in blocks if (section := result_of(block)))
    return list(islice(found, MAX_SECTIONS + 1))


def _capped(sections: Iterator[Section]) -> list[Section]:
    first = list(islice(sections, MAX_SECTIONS + 1))
    if len(first) > MAX_SECTIONS:
        first[-1] = Section("", notes=[f"Only the first {MAX_SECTIONS} are shown. The run's page has the others."])
    return first


def _flow_title(studies: list[Study]) -> str:
    has_people = any(study.first.who == "participant" for study in studies)
    return "Participants and exclusions" if has_people else "Answers and exclusions"


def _provenance(run: Run) -> str:
    return FROM_A_BUNDLE.format(script_of(run).source) if run.source == Source.BUNDLE else SOURCES[run.source]


def _unfinished(run: Run) -> str:
    endings = {State.FINISHED: "", State.FAILED: "failed", State.CANCELLED: "was cancelled"}
    ending = endings.get(State(run.state), "has not finished")
    return ending and f"The run {ending}, so only its finished blocks are described."


def _cautions(blocks: list[Block], studies: list[Study]) -> Iterator[str]:
    """What the paragraph cannot know, and what a reviewer would object to."""
    tasks = [task for study in studies for task in study.gathered]
    adaptive = {task.name for task in tasks if task.is_adaptive}
    tests = [block for block in blocks if block.spec.type in ("agreement", "compare") and block.is_finished]
    if biased := [quoted(block.name) for block in tests if adaptive & block.ancestors()]:
        yield f"Adaptive votes give disputed items more answers, which biases the figures of {listed(biased)}."
    if any(task.has_path and task.figures.get("earlier") for task in tasks):
        yield "The quality rules are this run's. Answers from before it were judged by the rules of their own run."
    people = [task for task in tasks if task.who == "participant"]
    if people:
        yield "People who declined consent, never pressed Start, or were erased before a task finished are not counted."
    if any(task.platform == "link" and task.params.study.access == "open" for task in people):
        yield "An open link tells people apart by their browser, so somebody with two browsers counts twice."
    if any(task.params.study.consent and task.rolls and not task.figures["all_consented"] for task in people):
        yield "Not everybody whose answers are used agreed to this run's consent text."
    if erased := sum(map(flow.erased_since, studies[:MAX_SECTIONS])):
        yield f"The counts include {count(erased, 'participation')} since erased. A rerun leaves them out."
    shaping = [block for block in blocks if block.spec.type not in ("do", "aggregate", "concatenate", "workflow")]
    feeding = {name for block in islice(filter(_is_analysis, blocks), MAX_SECTIONS) for name in block.ancestors()}
    if undescribed := [quoted(block.name) for block in shaping if block.name in feeding]:
        yield f"The paragraph does not say what {listed(undescribed)} did to the data. Describe that yourself."


def _is_analysis(block: Block) -> bool:
    return block.spec.type in ("aggregate", "agreement", "evaluate", "compare")
