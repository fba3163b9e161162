from workflows.models.audit import AuditEntry
from workflows.models.design import Arc, Block, Version, Workflow
from workflows.models.drafts import Draft
from workflows.models.invitations import Invitation
from workflows.models.items import Item, ItemBatch, Upload
from workflows.models.media import MediaContent, MediaFile, MediaPiece
from workflows.models.products import Declaration
from workflows.models.projects import Membership, Project, Role
from workflows.models.settings import Setting

__all__ = [
    "Arc",
    "AuditEntry",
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
    "Setting",
    "Upload",
    "Version",
    "Workflow",
]
