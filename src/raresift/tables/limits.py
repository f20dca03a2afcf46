"""The most that raresift reads. docs/inputs.md states the same figures."""

COLUMNS = 20_000
DETECTORS = 5_000
CATEGORIES = 10_000
KINDS_OF_ALERT = 5_000
WINDOW_COUNTS = 1_000_000_000  # windows times kinds of alert
CELL_CHARACTERS = 1_000_000
LINE_CHARACTERS = 10_000_000
JSON_DEPTH = 32
WORKBOOK_BYTES = 1_000_000_000
SHEET_CELLS = 50_000_000
TIMED_CELLS = 300_000_000  # series are followed in memory
