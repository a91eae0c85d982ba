"""Leave out of a query the fields that Google refuses by name."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from source_google_ads.catalog.gaql.query import Query, resource_of
from source_google_ads.google.api.errors import ApiError

_ABOUT_FIELDS = re.compile("UNRECOGNIZED_FIELD|BAD_FIELD_NAME|PROHIBITED_")


class FieldSelection:
    """The optional fields of one read, and those of them that it leaves out because Google refused them."""

    def __init__(self, optional: Collection[str] = (), left_out: Iterable[str] = ()) -> None:
        self.left_out = set(left_out)
        # The optional fields of the queries that Google answered.
        self.served: set[str] = set()
        self._optional = optional

    def applied(self, query: Query) -> Query:
        """Give a query without the fields that are left out."""
        return replace(query, fields=tuple(field for field in query.fields if field not in self.left_out))

    def leave_out_refused(self, query: Query, error: ApiError) -> None:
        """Leave out the optional fields that an error names, ready for a retry. Raise if there are none."""
        refused = _fields_named_in(error, query)
        if not refused or not self._optional:
            raise error
        dispensable = [field for field in refused if field in self._optional]
        if not dispensable:
            message = f"The stream's id needs {', '.join(refused)}, so it cannot be read without. {error}"
            raise ApiError(error.code, error.rule, message, explanation=error.explanation, request_id=error.request_id)
        self.left_out.update(dispensable)


def _fields_named_in(error: ApiError, query: Query) -> list[str]:
    """List the fields of a query that Google's refusal names, or else those of a joined resource that it names."""
    if not _ABOUT_FIELDS.match(error.code):
        return []
    words = set(re.findall(r"[\w.]*\w", error.explanation))
    quoted = set(re.findall(r"'([\w.]+)'", error.explanation))
    # Google names a metric without its prefix, and a resource in capitals.
    if named := [field for field in query.fields if field in words or field.removeprefix("metrics.") in quoted]:
        return named
    return [
        field for field in query.fields if resource_of(field).upper() in quoted and resource_of(field) != query.resource
    ]
