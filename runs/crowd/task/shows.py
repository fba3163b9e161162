"""The parts of a task that show something."""

from typing import Annotated, Literal

from pydantic import Field

from runs.crowd.task.base import ADVANCED, Column, Format, Part
from workflows.blocks.base import COLUMN, LONG_TEXT

FileColumn = Annotated[Column, Field(description="Holds web addresses, or the names of files uploaded under Media.")]


class ShowText(Part):
    """Show text"""

    template = "text"
    show: Literal["text"]
    column: Column
    caption: str | None = Field(None, description="The column's name, unless given. A space, for none.")
    heading: bool = Field(False, description="Show it as the item's title.")

    def cells(self) -> list[tuple[str, Format]]:
        return [(self.column, "text")]


class ShowNote(Part):
    """Show a note"""

    template = "note"
    show: Literal["note"]
    text: str = Field(
        min_length=1, max_length=20_000, description="Markdown, the same for every item.", json_schema_extra=LONG_TEXT
    )


class ShowCell(Part):
    template = "figure"
    show: Format
    column: Column
    caption: str = Field("", max_length=2000)

    def cells(self) -> list[tuple[str, Format]]:
        return [(self.column, self.show)]


class ShowMarkdown(ShowCell):
    """Show Markdown"""

    show: Literal["markdown"]


class ShowImage(ShowCell):
    """Show an image"""

    show: Literal["image"]
    column: FileColumn
    alt_column: str = Field("", description="Describes it to screen readers.", json_schema_extra=COLUMN | ADVANCED)

    def columns(self) -> list[str]:
        return [self.column, *filter(None, [self.alt_column])]


class ShowAudio(ShowCell):
    """Show audio"""

    show: Literal["audio"]
    column: FileColumn


class ShowVideo(ShowCell):
    """Show a video"""

    show: Literal["video"]
    column: FileColumn


class ShowSideBySide(Part):
    """Show two side by side"""

    template = "side_by_side"
    show: Literal["side_by_side"]
    left: Column
    left_as: Format = "text"
    left_caption: str = Field("", max_length=2000)
    right: Column
    right_as: Format = "text"
    right_caption: str = Field("", max_length=2000)

    def cells(self) -> list[tuple[str, Format]]:
        return [(self.left, self.left_as), (self.right, self.right_as)]
