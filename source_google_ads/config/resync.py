"""Read the `resync` option."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from source_google_ads.common.days import Span
from source_google_ads.common.problems import quoted
from source_google_ads.config import values
from source_google_ads.config.form import Findings, Schema


class Resync(NamedTuple):
    """Days to read and send again, once.

    Empty `customer_ids` means all accounts, and empty `streams` means all streams that have days.
    """

    name: str
    days: Span
    customer_ids: list[str]
    streams: list[str]


def read_resyncs(
    entries: Iterable[Mapping[str, Any]],
    schema: Schema,
    streams_of: Callable[[list[str]], list[str]],
    findings: Findings,
) -> list[Resync]:
    resyncs: dict[str, Resync] = {}
    for number, entry in enumerate(entries):
        place = f"resync[{number}]."
        form = findings.fill(entry, schema, place)
        first, last = (findings.read(place + key, values.day, form[key]) for key in ("start_date", "end_date"))
        accounts = findings.read(f"{place}customer_id", values.account_ids, form["customer_id"])
        typed = form["streams"]
        streams = findings.read(f"{place}streams", streams_of, [typed] if isinstance(typed, str) else typed)
        if first and last and first > last:
            findings.problems.append(f"{place}start_date {first} is after end_date {last}. Swap them.")
        elif form["name"] in resyncs:
            findings.problems.append(f"resync: two entries are named {quoted(form['name'])}. Rename one.")
        elif first and last and form["name"]:
            days = Span(first.toordinal(), last.toordinal())
            resyncs[form["name"]] = Resync(form["name"], days, accounts or [], streams or [])
    return list(resyncs.values())
