"""The original's `do` block as the parameters of ours."""

from typing import Any

from workflows.errors import Refusal
from workflows.original import saved
from workflows.original.plain_text import PlainText

PLATFORMS = {"f8": "Figure Eight", "toloka": "Toloka", "mturk": "Mechanical Turk"}
BIG_BOX_LINES = 5


class CrowdTask:
    def __init__(self, label: str, do: saved.Do) -> None:
        self.notices: list[str] = []
        self._block = f"Block “{label}”"
        self._elements: list[dict[str, Any]] = []
        self._highlights: list[str] = []
        self._note_settings(do)
        self._paragraphs = [do.description, self._plain(do.instructions, "instructions")]
        for number, part in enumerate(do.job_design.blocks, 1):
            self._add(part, f"{self._block}, part {number} of its task,")
        self._note_highlights()
        self.params: dict[str, Any] = {
            "platform": "link",
            "title": do.name,
            "instructions": "\n\n".join(filter(None, self._paragraphs)),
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
        return plain.text

    def _add(self, part: saved.DesignPart, within: str) -> None:
        match part.type:
            case "input_dynamic_text":
                self._show(saved.read(saved.DynamicText, part.parameters, within))
            case "input_static_text":
                if text := self._plain(saved.read(saved.StaticText, part.parameters, within).text, "static text"):
                    self._paragraphs.append(text)
                    self._note("its static text now follows the instructions, and is not repeated beside each item.")
            case "output_choices":
                choices = saved.read(saved.Choices, part.parameters, within)
                options = [choice.model_dump(exclude_defaults=True) for choice in choices.choices]
                self._ask("choice", choices, options=options, multiple=choices.choice_type == "multiple_checkbox")
                if "dropdown" in choices.choice_type:
                    self._note(f"the drop-down list “{choices.csv_variable}” is now a set of radio buttons.")
            case "output_open_question":
                question = saved.read(saved.OpenQuestion, part.parameters, within)
                self._ask("text", question, lines=BIG_BOX_LINES if question.size == "big" else 1)
            case "input_dynamic_image":
                raise Refusal(
                    f"{within} shows an image (`input_dynamic_image`), which imported tasks cannot do, and people "
                    "could not answer without it. Remove that block from the file to import the rest."
                )
            case _:
                raise Refusal(f"{within} has the unknown type “{part.type}”. Remove that part from the file.")

    def _show(self, text: saved.DynamicText) -> None:
        if text.csv_title_variable:
            self._elements.append({"show": "text", "column": text.csv_title_variable, "heading": True})
        self._elements.append({"show": "text", "column": text.csv_variable, "caption": ""})
        if text.highlightable:
            self._highlights.append(text.highlighted_csv_variable or text.csv_variable)

    def _ask(self, kind: str, question: saved.Question, **settings: Any) -> None:
        common = {"ask": kind, "name": question.csv_variable, "question": question.question}
        self._elements.append({**common, "required": question.required, **settings})

    def _note_highlights(self) -> None:
        if self._highlights and not any("ask" in element for element in self._elements):
            raise Refusal(
                f"{self._block} asks only for highlighting (“{self._highlights[0]}”), which imported tasks cannot do. "
                "Give it a question, or remove that block from the file."
            )
        for column in self._highlights:
            self._note(f"highlighting is dropped, so its answers have no highlights under “{column}”.")
