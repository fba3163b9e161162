"""A stand-in for Prolific, which has no sandbox: `with prolific_server() as prolific`."""

from tests.prolific.server import TOKEN, Fault, prolific_server

__all__ = ["TOKEN", "Fault", "prolific_server"]
