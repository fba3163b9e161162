"""The words of the questions' interface, which a researcher can translate."""

import re
from collections.abc import Mapping

from workflows.errors import Refusal

WORDS: dict[str, str] = {
    "item": "Item {n}",
    "optional": "(optional)",
    "choose_several": "Choose all that apply.",
    "choose_from_list": "Choose…",
    "needs_answer": "This question needs an answer.",
    "only_one": "Choose only one.",
    "not_an_option": "“{text}” is not one of the options.",
    "too_few": "Give at least {n}.",
    "too_many": "Give at most {n}.",
    "text_too_short": "Write at least {n} characters.",
    "text_too_long": "Write at most {n} characters.",
    "not_a_number": "Enter a number, such as 12 or 0.5.",
    "number_too_low": "Enter {n} or more.",
    "number_too_high": "Enter {n} or less.",
    "number_off_step": "Enter a number in steps of {n}.",
    "slider_untouched": "Not set",
    "clear": "Clear",
    "remove": "Remove",
    "ranking_help": "Choose {n} in order, starting with the first. Choose one again to take it back.",
    "rank_all": "Put {n} in order, each once.",
    "first_side": "A",
    "second_side": "B",
    "tie": "About the same",
    "label": "Label",
    "highlight_help": "Drag over the text, or tap a passage's first and last word.",
    "highlight_keys": "Arrows move, Shift with arrows selects, and Space highlights.",
    "nothing_to_mark": "There is nothing to mark",
    "boxes_help": "Drag on the image to draw a box. Drag its number to move it, or its corner to resize it.",
    "boxes_keys": "Arrows move a box, Shift with arrows resizes it, and Delete removes it.",
    "add_box": "Add a box",
    "box": "Box {n}",
    "unreadable": "This answer could not be read. Give it again.",
    "needs_script": "This question needs JavaScript. Allow it for this site, and reload the page.",
    "image": "Image",
    "audio": "Audio",
    "video": "Video",
    "media_missing": "This file could not be loaded.",
    "retrying": "Your answers are not saved yet. Keep this page open: it is trying again by itself.",
    "not_accepted": "This page was not accepted. Your answers are kept here: reload the page and submit again.",
}


def say(words: Mapping[str, str], key: str, **values: object) -> str:
    """A translation is a user's text, so it never goes through `str.format`."""
    text = words.get(key) or WORDS[key]
    return re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), text) if values else text


class BadResponse(Refusal):
    """Participants read it in their language. Researchers, whose files it may be about, get `detail` as well."""

    def __init__(self, key: str, detail: str = "", **values: object) -> None:
        super().__init__(detail if detail and key == "unreadable" else f"{say(WORDS, key, **values)} {detail}".strip())
        self.key, self.values = key, values

    def in_words(self, words: Mapping[str, str]) -> str:
        return say(words, self.key, **self.values)
