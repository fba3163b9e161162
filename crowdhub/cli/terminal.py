from rich.text import Text


def plain(text: str) -> Text:
    """Users' text must not steer the terminal."""
    return Text("".join(character if character.isprintable() or character == "\n" else " " for character in text))
