from workflows.models.design import Arc, Block, Version, Workflow
from workflows.models.drafts import Draft
from workflows.models.invitations import Invitation
from workflows.models.items import Item, ItemBatch, Upload
from workflows.models.media import MediaContent, MediaFile, MediaPiece
from workflows.models.products import Declaration
from workflows.models.projects import Membership, Project, Role

__all__ = [
    "Arc",
    "Block",
    "Declaration",
    "Draft",
    "Invitation",
    "Item",
    "ItemBatch",
    "MediaContent",
    "MediaFile",
    "MediaPiece",
    "Membership",
    "Project",
    "Role",
    "Upload",
    "Version",
    "Workflow",
]
