"""A bar for each stream, on a terminal."""

from collections.abc import Sequence

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from source_google_ads.engine.status.progress import Progress

_MOST_BARS = 12


def live_bars(streams: Sequence[Progress]) -> Live:
    """Make a display that redraws itself while it is open, and is erased afterwards."""
    return Live(get_renderable=lambda: _bars(streams), transient=True)


def _bars(streams: Sequence[Progress]) -> Table:
    """Draw the last few streams that have accounts to read."""
    rows = []
    for progress in streams:
        accounts_done, account_count = progress.accounts
        if not account_count:
            continue
        if progress.days and accounts_done < account_count:
            share_done = progress.days_done / progress.days
        else:
            share_done = accounts_done / account_count
        bar = ProgressBar(total=1, completed=share_done, width=24)
        accounts = f"{accounts_done:,}/{account_count:,} accounts"
        rows.append((progress.stream, bar, accounts, f"{progress.rows_read:,} rows"))
    grid = Table.grid(padding=(0, 2))
    for row in rows[-_MOST_BARS:]:
        grid.add_row(*row)
    return grid
