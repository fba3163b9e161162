"""The largest table file that is read."""

MEGABYTE = 2**20

FILE_BYTES = 2048 * MEGABYTE
UNPACKED_BYTES = 2048 * MEGABYTE  # of a workbook, which is a zip archive
WORKBOOK_MEMORY = 3072 * MEGABYTE
WORKBOOK_SECONDS = 600  # of processor time
SLICE_BYTES = 24 * MEGABYTE  # of a sheet's XML, opened at once
ROWS = 10_000_000
COLUMNS = 16_384
CELLS = 100_000_000  # rows times columns, empty cells included
CELL_CHARACTERS = 10_000_000
ROW_CHARACTERS = 50_000_000
NESTING = 100
