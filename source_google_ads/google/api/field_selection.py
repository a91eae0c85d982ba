"""Leave out of a query the fields that Google refuses by name."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from source_google_ads.catalog.gaql.query import Query, owner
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
        return replace(query, fields=tuple(field for field in query.fields if field not in self.left_out))

    def learn(self, query: Query, error: ApiError) -> None:
        """Leave out the optional fields that an error names, ready for a retry. Raise if there are none."""
        named = set(re.findall(r"[\w.]*\w", error.said)) if _ABOUT_FIELDS.match(error.code) else set()
        quoted = set(re.findall(r"'([\w.]+)'", error.said))
        # Google names a metric without its prefix, and a resource in capitals.
        fields = [each for each in query.fields if each in named or (named and each.removeprefix("metrics.") in quoted)]
        if named and not fields:
            fields = [each for each in query.fields if owner(each).upper() in quoted and owner(each) != query.resource]
        refused = [field for field in fields if field in self._optional]
        if not refused and fields and self._optional:
            said = f"The stream's id needs {', '.join(fields)}, so it cannot be read without. {error}"
            raise ApiError(error.code, error.rule, said, None, error.said, error.request_id)
        if not refused:
            raise error
        self.left_out.update(refused)
