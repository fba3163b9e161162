"""A task with every kind of part, and an item for it."""

PASSAGE = "Zoë 👩‍👩‍👧 met\r\nمحمد في 東京 <b>𝒳</b> today."

SHOWS = [
    {"show": "text", "column": "text", "heading": True},
    {"show": "note", "text": "Read **all** of it."},
    {"show": "markdown", "column": "story"},
    {"show": "image", "column": "photo", "alt_column": "text"},
    {"show": "audio", "column": "call", "caption": "The call"},
    {"show": "video", "column": "clip"},
    {"show": "side_by_side", "left": "old", "right": "photo", "right_as": "image", "left_caption": "Before"},
]
QUESTIONS = [
    {"ask": "choice", "name": "pet", "question": "Is it a pet?", "options": ["yes", "no"], "shuffle": True},
    {"ask": "text", "name": "why", "question": "Why not?", "when": {"question": "pet", "answer": "no"}},
    {"ask": "choice", "name": "traits", "question": "Traits", "options_column": "offered", "multiple": True},
    {"ask": "likert", "name": "cute", "question": "It is cute", "labels": ["Not at all", "Very"]},
    {"ask": "text", "name": "praise", "question": "Praise", "lines": 3, "when": {"question": "cute", "at_least": 4}},
    {"ask": "number", "name": "weight", "question": "Weight", "min": 0, "step": 0.1, "unit": "kg"},
    {"ask": "slider", "name": "sure", "question": "How sure?", "min_label": "A guess", "max_label": "Certain"},
    {"ask": "slider", "name": "untouched", "question": "How loud?", "required": False},
    {"ask": "ranking", "name": "foods", "question": "Foods", "options": ["fish", "milk", "grass"], "shuffle": True},
    {"ask": "pairwise", "name": "better", "question": "Which is better?", "first": "old", "second": "new", "tie": True},
    {"ask": "highlight", "name": "names", "question": "Names", "column": "passage", "labels": ["person", "place"]},
    {"ask": "boxes", "name": "animals", "question": "Animals", "column": "photo", "labels": ["cat", "dog"]},
]
ITEM = {
    "text": "A small animal",
    "story": "It *purrs*.\n\n- often\n- loudly",
    "photo": "cats/tabby.png",
    "call": "miaow.wav",
    "clip": "pounce.webm",
    "old": "The old caption",
    "new": "The new caption",
    "offered": ["furry", "=fast", "small, round"],
    "passage": PASSAGE,
}


def span(text, label):
    return {"start": PASSAGE.index(text), "end": PASSAGE.index(text) + len(text), "text": text, "label": label}
