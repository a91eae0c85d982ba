"""What the connector knows about one stream's rows."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from source_google_ads.catalog.gaql.dates import DateRange
from source_google_ads.catalog.gaql.query import DATE, Query
from source_google_ads.common.periods import Period

# The streams in which manager accounts have rows: the accounts, and what a client may use of its manager's.
STREAMS_OF_MANAGERS = ("customer", "customer_client", "label", "shared_set", "shared_criterion", "bidding_strategy")


class Kind(IntEnum):
    """How a resource is read, in the order that a sync reads them."""

    # Settings. Read whole at first and now and then, and otherwise only where Google's change feed lists an edit.
    ENTITY = 1
    # Settings that the change feed does not cover. Read whole, and compared with the last read.
    REREAD = 2
    # Events, read by their own time.
    LOG = 3
    # Metrics, read by day. Recent days are read again, since Google restates them.
    REPORT = 4
    # A custom query that is sent as the user wrote it. Its rows have no id, so it is a full refresh only.
    AS_WRITTEN = 5


class FanOut(NamedTuple):
    """A way to read what Google serves only for, say, one campaign at a time: list them, and query each."""

    listing: Query
    # Pairs of a field of the listing, and the field of the main query that must equal it.
    filters: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Resource:
    """A stream's query, and the facts that decide how it is read. Most streams need only the first three fields."""

    # The name of the stream, and of its table.
    name: str
    kind: Kind
    # Its fields are the columns. `sent_query` in rules.py turns it into the query that is sent to Google.
    query: Query

    # For an entity: the fields that its resource name encodes, as in `.../adGroupAds/{ad_group.id}~{ad.id}`.
    # They fill the row of a removed entity, of which Google gives only the name.
    name_parts: tuple[str, ...] = ()
    # Whether manager accounts are read too, and not only their clients.
    includes_managers: bool = False
    # For a re-read: whether a client that Google does not serve, such as a cancelled one, has a row too.
    has_every_client: bool = False
    # For a re-read: whether it is a list of constants, and so is read from one account only.
    same_in_every_account: bool = False

    # --- Reports and logs ---
    # The field that gives a row's day or time.
    time_field: str = DATE
    # How many days back the first load goes if the config has no start date. None: two years.
    default_days: int | None = None
    # How many days back Google serves it. None: as far as any report.
    kept_days: int | None = None
    # How many days before today each poll reads again. None: the config's conversion window.
    lookback_days: int | None = None
    # How long a time one row covers.
    period: Period = Period.DAY
    # Whether each day, or longer period, needs a query of its own. Set by rules.py and fitting.py, as is the next.
    one_period_per_query: bool = False
    # False if Google will not split rows by the period, so that the query only filters on it.
    selects_period: bool = True
    # The most days that one query may cover. None: no limit. Set by rules.py.
    most_days: int | None = None
    # Whether a row that Google no longer returns is deleted. Logs and histories keep theirs.
    deletes: bool = True
    # The column that holds a report's day.
    day_column: str = "segments_date"
    # More queries for the same days, whose rows are combined with this query's. Only ad_spend_daily has one.
    companions: tuple[Query, ...] = ()
    # How many other queries the stream needs each day, for the estimates of its cost.
    daily_queries: int = 0

    # --- Set by rules.py ---
    # The listings by which the query is split into several, outermost first.
    fan_outs: tuple[FanOut, ...] = ()
    # The parents whose ids are columns, but are not selected, since that would drop rows. Each is paired with the
    # field that its id is cut from, or with None if a second query fetches the id.
    derived_parents: tuple[tuple[str, str | None], ...] = ()

    # --- Built-in streams ---
    # The fields that the user's config adds. They are in `query` too.
    extra_fields: tuple[str, ...] = ()
    # For a history stream: the name of the stream whose versions it records.
    history_of: str | None = None

    # --- Custom queries ---
    # The query as the user typed it. None for a built-in stream.
    typed: Query | None = None
    # The days that the typed date filters allow. Those filters are not in `query`.
    dates: DateRange = field(default_factory=DateRange)
    # Why the connector will not run it, each reason with its fix. Empty if it will.
    refusals: tuple[str, ...] = ()
    # The one account to run it in. None: every account.
    customer_id: str | None = None
    # For a report that filters on attributes that can change: `query` without those filters.
    query_without_filter: Query | None = None

    @property
    def is_filtered(self) -> bool:
        """Tell whether it is a report that filters on an attribute, so that a stored row may stop matching."""
        return self.query_without_filter is not None

    @property
    def is_report_history(self) -> bool:
        """Tell whether it holds a report's figures as they stood."""
        return self.kind is Kind.REPORT and self.history_of is not None

    @property
    def is_custom(self) -> bool:
        return self.typed is not None

    @property
    def label(self) -> str:
        """Name the resource as its user knows it."""
        return f"Custom query '{self.name.removeprefix('custom_')}'" if self.is_custom else self.name


def fields_of(resource: str, attributes: str) -> tuple[str, ...]:
    """Give the full field names of a resource's attributes, which are separated by white space.

    >>> fields_of("label", "id name")
    ('label.id', 'label.name')
    """
    return tuple(f"{resource}.{attribute}" for attribute in attributes.split())


def select_attributes(resource: str, attributes: str, joins: str = "") -> Query:
    """Build the query for a resource's name and attributes. `joins` are full fields: ids that join it to other tables.

    >>> str(select_attributes("ad_group", "id", joins="campaign.id"))
    'SELECT campaign.id, ad_group.resource_name, ad_group.id FROM ad_group'
    """
    return Query(fields=(*joins.split(), *fields_of(resource, f"resource_name {attributes}")), resource=resource)
