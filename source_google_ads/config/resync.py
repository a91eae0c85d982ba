"""Read the `resync` option."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from source_google_ads.common.days import Span
from source_google_ads.common.problems import quoted
from source_google_ads.config import values
from source_google_ads.config.form import Findings, Schema
from source_google_ads.config.stream_names import selected_streams


class Resync(NamedTuple):
    """Days to read and send again, once.

    Empty `customer_ids` means all accounts, and empty `streams` means all streams that have days.
    """

    name: str
    days: Span
    customer_ids: list[str]
    streams: list[str]


def read_resyncs(
    entries: Iterable[Mapping[str, Any]], schema: Schema, known_streams: Collection[str], findings: Findings
) -> list[Resync]:
    """Read the entries, leaving out those without a name of their own or a valid range of days."""

    def streams_of(selectors: str | list[str]) -> list[str]:
        return selected_streams([selectors] if isinstance(selectors, str) else selectors, known_streams)

    resyncs: dict[str, Resync] = {}
    for number, entry in enumerate(entries):
        place = f"resync[{number}]."
        form = findings.fill(entry, schema, place)
        name = form["name"]
        first = findings.read(f"{place}start_date", values.day, form["start_date"])
        last = findings.read(f"{place}end_date", values.day, form["end_date"])
        accounts = findings.read(f"{place}customer_id", values.account_ids, form["customer_id"])
        streams = findings.read(f"{place}streams", streams_of, form["streams"])
        if first and last and first > last:
            findings.problems.append(f"{place}start_date {first} is after end_date {last}. Swap them.")
        elif name in resyncs:
            findings.problems.append(f"resync: two entries are named {quoted(name)}. Rename one.")
        elif first and last and name:
            days = Span(first.toordinal(), last.toordinal())
            resyncs[name] = Resync(name=name, days=days, customer_ids=accounts or [], streams=streams or [])
    return list(resyncs.values())
