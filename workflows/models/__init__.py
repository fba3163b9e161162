from workflows.models.design import Arc, Block, Version, Workflow
from workflows.models.projects import Item, Membership, Project, Role

__all__ = ["Arc", "Block", "Item", "Membership", "Project", "Role", "Version", "Workflow"]
