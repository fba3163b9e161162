"""What one call of a lambda may use. docs/lambdas.md states the same figures."""

from workflows.errors import BlockError

MB = 1_000_000
MEMORY_BYTES = 2000 * MB
DATA_BYTES = 250 * MB  # of JSON text, each way
NESTING = 200
CODE_CHARACTERS = 100_000


def out_of_memory() -> BlockError:
    return BlockError(f"The code needs more than its {MEMORY_BYTES // MB:,} MB of memory. Keep less data at a time.")


def too_much(what: str) -> BlockError:
    return BlockError(f"The {what} is over a lambda's limit of {DATA_BYTES // MB} MB. Use fewer rows or columns.")


def too_deep() -> BlockError:
    return BlockError(f"The output is nested more than {NESTING} levels deep. Flatten it.")
