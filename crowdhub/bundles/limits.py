"""What a bundle may hold. The writer keeps to these too, so that whatever it makes can be read."""

from workflows.errors import Refusal
from workflows.tables.limits import MEGABYTE

FILE_BYTES = 2048 * MEGABYTE
UNPACKED_BYTES = 8192 * MEGABYTE
PACKING_RATIO = 300  # applies once the unpacked size is over `ANY_RATIO_BYTES`
ANY_RATIO_BYTES = 256 * MEGABYTE
MANIFEST_BYTES = 32 * MEGABYTE
PIECE_BYTES = 128 * MEGABYTE  # a thousand rows of a table, or a value that is not one
MEMBERS = 50_000
ROWS = 50_000_000  # in all its tables
COLUMNS = 20_000  # in one table
RUNS = 2_000  # the run, and its sub-workflows' rounds
BLOCKS = 100_000  # in all those runs


def require_within(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise Refusal(f"A bundle holds at most {limit:,} {what}. {_REMEDY}")


def require_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise Refusal(f"{what} may be at most {limit // MEGABYTE:,} MB. {_REMEDY}")


def require_totals(*, packed: int, unpacked: int, members: int, rows: int) -> None:
    require_within(members, MEMBERS, "files")
    require_within(rows, ROWS, "rows")
    require_size(packed, FILE_BYTES, "A bundle")
    require_size(unpacked, UNPACKED_BYTES, "An unpacked bundle")
    if unpacked > max(ANY_RATIO_BYTES, PACKING_RATIO * packed):
        raise Refusal(f"A large bundle may unpack to at most {PACKING_RATIO} times its size. {_REMEDY}")


_REMEDY = "Bundle a smaller run, or leave its media out."
