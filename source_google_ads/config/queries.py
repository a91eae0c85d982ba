"""Read the `custom_queries` and `extra_fields` options."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from source_google_ads.catalog.gaql.dialect import parse_dialect
from source_google_ads.catalog.gaql.parse import parse_parts
from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.resources import BUILT_IN, built_in
from source_google_ads.catalog.resources.custom import custom_resource
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.periods import Period
from source_google_ads.common.problems import did_you_mean, quoted
from source_google_ads.config.form import Findings, Schema
from source_google_ads.config.values import account_id, selector

# With `custom_` before it, a name must fit the 63 characters of a PostgreSQL table name.
LONGEST_NAME = 56
_NAME = re.compile(f"[A-Za-z0-9_]{{1,{LONGEST_NAME}}}")
# Takes the place of a query that cannot be parsed. It is never sent.
_UNPARSED = Query(("metrics.impressions",), "customer")


def read_queries(entries: Sequence[Mapping[str, Any]], schema: Schema, findings: Findings) -> list[Resource]:
    """Turn each custom query into a stream. One that cannot be parsed gives a refused stream, and stops no other."""
    resources = []
    taken_names = set()
    for number, entry in enumerate(entries):
        problems_before = len(findings.problems)
        values = findings.fill(entry, schema, f"custom_queries[{number}].")
        name = values["name"] or ""
        place = f"Custom query {quoted(name)}"
        if name and not _NAME.fullmatch(name):
            findings.problems.append(
                f"{place}: the name becomes a table's, so it takes up to 56 letters, digits and underscores, "
                "such as spend_by_hour."
            )
        elif name and name.lower() in taken_names:
            findings.problems.append(f"{place}: another query has this name (letter case aside). Rename one.")
        taken_names.add(name.lower())
        customer_id = findings.read(f"{place}: customer_id", account_id, values["customer_id"])
        resource = _custom_stream(name, values, customer_id)
        if len(findings.problems) == problems_before:
            resources.append(resource)
        else:  # the config has to be corrected anyway, so report the query's faults with the rest
            findings.problems += [f"{place}: {refusal}" for refusal in resource.refusals]
    return resources


def _custom_stream(name: str, values: Mapping[str, Any], customer_id: str | None) -> Resource:
    try:
        return custom_resource(name, _query(values), values["as_written"], customer_id, Period(values["period"]))
    except ValueError as error:
        placeholder = custom_resource(name, _UNPARSED, values["as_written"], customer_id)
        return replace(placeholder, refusals=(str(error),))


def with_extra_fields(entries: Sequence[Mapping[str, Any]], schema: Schema, findings: Findings) -> dict[str, Resource]:
    """Give the built-in streams with their extra fields. One whose fields cannot be parsed is refused."""
    extra_fields: dict[str, list[str]] = {}
    refusals: dict[str, list[str]] = {}
    for number, entry in enumerate(entries):
        values = findings.fill(entry, schema, f"extra_fields[{number}].")
        if not all(values.values()):
            continue
        name = findings.read(f"extra_fields[{number}]", _stream_to_extend, values["stream"])
        if not name:
            continue
        fields = extra_fields.setdefault(name, [])
        try:
            # The fields are parsed as those of a query, whose resource does not matter.
            fields += _query({"query": "", "resource": "extra", "filter": "", **values}).fields
        except ValueError as error:
            refusals.setdefault(name, []).append(f"in extra_fields, {error}")
    streams = dict(built_in(extra_fields) if extra_fields else BUILT_IN)
    for name, resource in streams.items():
        if reasons := refusals.get(resource.history_of or name):
            streams[name] = replace(resource, refusals=tuple(reasons))
    return streams


def _stream_to_extend(text: str) -> str:
    """Name the built-in stream that takes the fields of an `extra_fields` entry."""
    name = selector(text)
    if name not in BUILT_IN or name == AD_SPEND_DAILY.name:
        hint = "" if name in BUILT_IN else did_you_mean(name, BUILT_IN)
        raise ValueError(f"{quoted(name)} is not a built-in stream that takes more fields.{hint} Use a custom query.")
    # A history table has the same columns as its base stream, so the fields are added to that.
    return BUILT_IN[name].history_of or name


def _query(values: Mapping[str, Any]) -> Query:
    """Parse an entry's `query`, or else its `resource`, `fields` and `filter`."""
    if values["query"]:
        if values["resource"] or values["fields"] or values["filter"]:
            raise ValueError("give either query, or resource with fields and filter, but not both.")
        return parse_dialect(values["query"])
    if not (values["resource"] and values["fields"]):
        raise ValueError("give either query, or both resource and fields.")
    fields = values["fields"] if isinstance(values["fields"], str) else "\n,".join(values["fields"])
    return parse_parts(values["resource"], fields, values["filter"] or "")
