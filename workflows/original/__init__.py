"""Workflows saved by the original, Node.js CrowdHub."""

from workflows.original.graph import Converted, convert, is_original

__all__ = ["Converted", "convert", "is_original"]
