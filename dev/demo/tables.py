"""Print rows as aligned text."""

from collections.abc import Sequence
from decimal import Decimal


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    is_number = [any(isinstance(row[index], int | Decimal) for row in rows) for index in range(len(header))]
    lines = [header, *([f"{cell:,}" if isinstance(cell, int | Decimal) else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, is_number, strict=True)
        print("  " + "  ".join(text.rjust(size) if right else text.ljust(size) for text, size, right in cells).rstrip())
