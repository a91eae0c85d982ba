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
    """A query that cannot be parsed gives a stream that is refused, so that it stops no other."""
    resources, taken = [], set()
    for number, entry in enumerate(entries):
        known_problems = len(findings.problems)
        values = findings.fill(entry, schema, f"custom_queries[{number}].")
        name = values["name"] or ""
        place = f"Custom query {quoted(name)}"
        if name and not _NAME.fullmatch(name):
            findings.problems.append(
                f"{place}: the name becomes a table's, so it takes up to 56 letters, digits and underscores, "
                "such as spend_by_hour."
            )
        elif name and name.lower() in taken:
            findings.problems.append(f"{place}: another query has this name (letter case aside). Rename one.")
        taken.add(name.lower())
        customer_id = findings.read(f"{place}: customer_id", account_id, values["customer_id"])
        try:
            resource = custom_resource(
                name, _query(values), values["as_written"], customer_id, Period(values["period"])
            )
        except ValueError as error:
            resource = replace(
                custom_resource(name, _UNPARSED, values["as_written"], customer_id), refusals=(str(error),)
            )
        if len(findings.problems) == known_problems:
            resources.append(resource)
        else:
            findings.problems += [f"{place}: {each}" for each in resource.refusals]
    return resources


def with_extra_fields(entries: Sequence[Mapping[str, Any]], schema: Schema, findings: Findings) -> dict[str, Resource]:
    """Give the built-in streams with their extra fields. One whose fields cannot be parsed is refused."""
    extra: dict[str, list[str]] = {}
    refusals: dict[str, tuple[str, ...]] = {}
    for number, entry in enumerate(entries):
        values = findings.fill(entry, schema, f"extra_fields[{number}].")
        if all(values.values()) and (name := findings.read(f"extra_fields[{number}]", _extended, values["stream"])):
            try:
                extra.setdefault(name, []).extend(
                    _query({"query": "", "resource": "extra", "filter": "", **values}).fields
                )
            except ValueError as error:
                refusals[name] = (*refusals.get(name, ()), f"in extra_fields, {error}")
    streams = built_in(extra) if extra else BUILT_IN
    refused = {name: each for name, each in streams.items() if (each.base or name) in refusals}
    return streams | {name: replace(each, refusals=refusals[each.base or name]) for name, each in refused.items()}


def _extended(text: str) -> str:
    name = selector(text)
    if name not in BUILT_IN or name == AD_SPEND_DAILY.name:
        hint = "" if name in BUILT_IN else did_you_mean(name, BUILT_IN)
        raise ValueError(f"{quoted(name)} is not a built-in stream that takes more fields.{hint} Use a custom query.")
    # A history table has the same columns as its base stream, so the fields are added to that.
    return BUILT_IN[name].base or name


def _query(values: Mapping[str, Any]) -> Query:
    text, resource, fields, filter_text = (values[key] for key in ("query", "resource", "fields", "filter"))
    if text and (resource or fields or filter_text):
        raise ValueError("give either query, or resource with fields and filter, but not both.")
    if text:
        return parse_dialect(text)
    if not (resource and fields):
        raise ValueError("give either query, or both resource and fields.")
    return parse_parts(resource, fields if isinstance(fields, str) else "\n,".join(fields), filter_text or "")
