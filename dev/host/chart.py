"""Draw daily spend by client."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from itertools import count
from pathlib import Path

from matplotlib.dates import MO, DateFormatter, WeekdayLocator
from matplotlib.figure import Figure


def draw_spend(rows: Iterable[tuple[str, str, date, Decimal]], title: str, path: Path) -> None:
    """Give each currency a panel of its own; a row is a currency, a client, a day and its spend."""
    panels: dict[str, dict[str, dict[date, float]]] = defaultdict(lambda: defaultdict(dict))
    for currency, client, day, spend in sorted(rows):
        panels[currency][client][day] = float(spend)
    figure = Figure(figsize=(9, 0.6 + 1.7 * len(panels)), dpi=110, layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
    colours = (f"C{number}" for number in count())
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (currency, clients) in zip(column, panels.items(), strict=True):
        for client, days in clients.items():
            axes.plot(list(days), list(days.values()), color=next(colours), label=client)
        axes.set_ylabel(currency)
        axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
        axes.margins(x=0.01)
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 0.97), ncols=len(clients), frameon=False, borderaxespad=0)
        axes.xaxis.set_major_locator(WeekdayLocator(MO))
        axes.xaxis.set_major_formatter(DateFormatter("%d %b"))
    figure.savefig(path)
