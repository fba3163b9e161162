"""The original's `do` block as the parameters of ours."""

import re
from typing import Any

from workflows.errors import Refusal
from workflows.original import saved
from workflows.original.plain_text import PlainText

PLATFORMS = {"f8": "Figure Eight", "toloka": "Toloka", "mturk": "Mechanical Turk"}
BIG_BOX_LINES = 5
_MARKUP = re.compile(r"[\\`*_\[\]~]|^[#>]|&(?=#?\w+;)", re.MULTILINE)


class CrowdTask:
    def __init__(self, label: str, do: saved.Do) -> None:
        self.notices: list[str] = []
        self._block = f"Block “{label}”"
        self._elements: list[dict[str, Any]] = []
        self._note_settings(do)
        paragraphs = [_as_markdown(do.description), self._plain(do.instructions, "instructions")]
        for number, part in enumerate(do.job_design.blocks, 1):
            self._add(part, f"{self._block}, part {number} of its task,")
        self.params: dict[str, Any] = {
            "platform": "link",
            "title": do.name,
            "instructions": "\n\n".join(filter(None, paragraphs)),
            "votes_per_item": do.num_votes,
            "items_per_page": do.task_per_page,
            "task": self._elements,
        }

    def _note(self, text: str) -> None:
        if (notice := f"{self._block}: {text}") not in self.notices:
            self.notices.append(notice)

    def _note_settings(self, do: saved.Do) -> None:
        if do.platform:
            platform = PLATFORMS.get(do.platform, f"“{do.platform}”")
            self._note(f"{platform} is not available, so its platform is now `link`. Send people the job's link.")
        if do.sandbox:
            self._note("sandbox mode is dropped. To try the task without people, rehearse it.")
        if do.reward:
            self._note(f"the reward of {do.reward:g} cents is dropped, since `link` pays nobody.")
        if do.max_votes:
            self._note(f"`maxVotes` ({do.max_votes}) is dropped, so one person may answer every item, once each.")

    def _plain(self, html: str, what: str) -> str:
        plain = PlainText(html)
        if plain.had_media:
            self._note(f"the pictures or other media in its {what} are dropped. Check that the rest makes sense.")
        elif plain.had_markup:
            self._note(f"the formatting of its {what} is dropped, and the text kept.")
        return _as_markdown(plain.text)

    def _add(self, part: saved.DesignPart, within: str) -> None:
        match part.type:
            case "input_dynamic_text":
                self._show("text", "highlight", saved.read(saved.Dynamic, part.parameters, within))
            case "input_dynamic_image":
                self._show("image", "boxes", saved.read(saved.Dynamic, part.parameters, within))
            case "input_static_text":
                if text := self._plain(saved.read(saved.StaticText, part.parameters, within).text, "static text"):
                    self._elements.append({"show": "note", "text": text})
            case "output_choices":
                choices = saved.read(saved.Choices, part.parameters, within)
                options = [choice.model_dump(exclude_defaults=True) for choice in choices.choices]
                multiple = choices.choice_type.startswith("multiple")
                dropdown = "dropdown" in choices.choice_type and not multiple
                self._ask("choice", choices, options=options, multiple=multiple, dropdown=dropdown)
            case "output_open_question":
                question = saved.read(saved.OpenQuestion, part.parameters, within)
                self._ask("text", question, lines=BIG_BOX_LINES if question.size == "big" else 1)
            case _:
                raise Refusal(f"{within} has the unknown type “{part.type}”. Remove that part from the file.")

    def _show(self, kind: str, marking: str, part: saved.Dynamic) -> None:
        if part.csv_title_variable:
            self._elements.append({"show": "text", "column": part.csv_title_variable, "heading": True})
        if part.highlightable:
            name = part.highlighted_csv_variable or f"{part.csv_variable}_marks"
            self._elements.append(
                {"ask": marking, "name": name, "question": part.question, "column": part.csv_variable}
            )
        else:
            self._elements.append({"show": kind, "column": part.csv_variable, "caption": ""})

    def _ask(self, kind: str, question: saved.Question, **settings: Any) -> None:
        common = {"ask": kind, "name": question.csv_variable, "question": question.question}
        self._elements.append({**common, "required": question.required, **settings})


def _as_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
