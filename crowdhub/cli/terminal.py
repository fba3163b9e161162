from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.text import Text


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def plain(text: str) -> "Text":
    """For rich, which would read a string as markup."""
    from rich.text import Text

    return Text(printable(text))
