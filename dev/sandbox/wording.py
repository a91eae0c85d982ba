"""Google's words for a query that it refuses over certain fields."""

from collections.abc import Iterable

from dev.sandbox.errors import AdsFailure, query_error

_UNSUPPORTED = (
    "Cannot select or filter on the following {0}s: {{each}}, since {0} is incompatible with the resource in the "
    "FROM clause or other selected segmenting resources."
)
MESSAGES = {
    "UNRECOGNIZED_FIELD": "Unrecognized field{s} in the query: {names}.",
    "PROHIBITED_FIELD_IN_SELECT_CLAUSE": "The following field{s} may not be used in SELECT clause: {names}.",
    "PROHIBITED_FIELD_IN_WHERE_CLAUSE": "The following field{s} may not be used in WHERE clause: {names}.",
    "PROHIBITED_FIELD_IN_ORDER_BY_CLAUSE": "The following field{s} may not be used in ORDER BY clause: {names}.",
    "PROHIBITED_FIELD_COMBINATION_IN_SELECT_CLAUSE": "The following fields may not be selected together: {names}.",
    "PROHIBITED_METRIC_IN_SELECT_OR_WHERE_CLAUSE": _UNSUPPORTED.format("metric"),
    "PROHIBITED_SEGMENT_IN_SELECT_OR_WHERE_CLAUSE": _UNSUPPORTED.format("segment"),
    "PROHIBITED_SEGMENT_WITH_METRIC_IN_SELECT_OR_WHERE_CLAUSE": (
        "Cannot select the following segments because at least one unsupported metric is found in SELECT or WHERE "
        "clause: '{segment}'(unsupported metrics: {short})."
    ),
    "PROHIBITED_RESOURCE_TYPE_IN_SELECT_CLAUSE": (
        "Cannot select fields from the following resource: {owners}, since the resource is incompatible with the "
        "resource in FROM clause."
    ),
    "PROHIBITED_RESOURCE_TYPE_IN_WHERE_CLAUSE": (
        "Cannot filter by fields from the following resource: {owners}, since the resource is incompatible with the "
        "resource in FROM clause."
    ),
    "EXPECTED_REFERENCED_FIELD_IN_SELECT_CLAUSE": "The following field must be present in SELECT clause: {names}.",
}


def field_error(code: str, fields: Iterable[str], resource: str = "", segment: str = "") -> AdsFailure:
    """Most messages name a metric without `metrics.`, and a resource in capitals."""
    names = list(dict.fromkeys(fields))
    short = [name.removeprefix("metrics.") for name in names]
    message = MESSAGES[code].format(
        s="s" * (len(names) > 1),
        names=_quoted(names),
        short=_quoted(short),
        each=", ".join(f"'{name}'(could not support requested resources: '{resource.upper()}')" for name in short),
        owners=_quoted(name.partition(".")[0].upper() for name in names),
        segment=segment,
    )
    return query_error(code, message)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in dict.fromkeys(names))
