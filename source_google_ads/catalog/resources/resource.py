"""What the connector knows about one stream's rows."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from source_google_ads.catalog.gaql.dates import DateRange
from source_google_ads.catalog.gaql.query import DATE, Query
from source_google_ads.common.periods import Period

# The streams in which managers have rows: the accounts, and what a client may use of its manager's.
OF_MANAGERS = ("customer", "customer_client", "label", "shared_set", "shared_criterion", "bidding_strategy")


class Kind(IntEnum):
    """How a resource is read, in the order that a sync reads them."""

    ENTITY = 1
    REREAD = 2
    LOG = 3
    REPORT = 4
    AS_WRITTEN = 5


class FanOut(NamedTuple):
    """A listing query, such as of campaigns, for each row of which the main query is run once with a filter."""

    listing: Query
    # Each listed field, and the field that it filters.
    filters: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Resource:
    """A stream's query, and the facts that decide how it is read."""

    name: str
    kind: Kind
    # Its fields are the columns. `sent_query` turns it into the query that is sent to Google.
    query: Query

    # Entities: the fields encoded in the resource name, used when Google returns only the name of a removed entity.
    name_parts: tuple[str, ...] = ()

    includes_managers: bool = False

    # Re-reads. With `has_every_client`, a client that Google does not serve has a row too.
    has_every_client: bool = False
    same_in_every_account: bool = False

    # Reports and logs. Where a number of days is None, the rule for reports applies.
    time_field: str = DATE
    default_days: int | None = None
    kept_days: int | None = None
    lookback_days: int | None = None
    period: Period = Period.DAY
    one_period_per_query: bool = False
    # False where Google will not split by the period, which then only filters.
    selects_period: bool = True
    most_days: int | None = None
    deletes: bool = True
    day_column: str = "segments_date"
    # More queries for the same days, whose rows are combined with this query's.
    companions: tuple[Query, ...] = ()
    # How many other queries the stream needs each day.
    daily_queries: int = 0

    # Set by rules.py. `fan_outs` splits the query into several. `derived` lists each parent that is not
    # selected, with the field that its id is read from.
    fan_outs: tuple[FanOut, ...] = ()
    derived: tuple[tuple[str, str | None], ...] = ()

    extra_fields: tuple[str, ...] = ()
    # For a history stream, the stream whose versions it records.
    base: str | None = None
    # For docs/resources.md: what it must not be summed with.
    caution: str = ""

    # Custom queries.
    typed: Query | None = None
    dates: DateRange = field(default_factory=DateRange)
    refusals: tuple[str, ...] = ()
    customer_id: str | None = None
    # A report's query without its filters on attributes that can change, if it has any.
    query_without_filter: Query | None = None

    @property
    def is_filtered(self) -> bool:
        """Tell whether it is a report that filters on an attribute, so that a stored row may stop matching."""
        return self.query_without_filter is not None

    @property
    def is_custom(self) -> bool:
        return self.typed is not None

    @property
    def label(self) -> str:
        """Name the resource as its user knows it."""
        return f"Custom query '{self.name.removeprefix('custom_')}'" if self.is_custom else self.name


def own(resource: str, attributes: str) -> tuple[str, ...]:
    """Spell out a resource's attributes.

    >>> own("label", "id name")
    ('label.id', 'label.name')
    """
    return tuple(f"{resource}.{attribute}" for attribute in attributes.split())


def attributes_of(resource: str, attributes: str, joins: str = "") -> Query:
    """Select a resource's attributes after the ids that join it to others."""
    return Query((*joins.split(), *own(resource, f"resource_name {attributes}")), resource)
