"""Read entities, all or some, in parts if they are too many for Google at once."""

from collections.abc import Callable, Iterable, Sequence

from source_google_ads.catalog.gaql.query import Condition, Query, literal
from source_google_ads.catalog.records.rows import Row, RowDecoder
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import ApiError
from source_google_ads.readers.query_width import QueryWidth

_MOST_VALUES_A_QUERY = 5_000
# Takes the reply to one query, in slices. It may see a row twice, if a query has to be repeated.
TakeReply = Callable[[Iterable[list[Row]]], None]


def read_all(client: Client, query: Query, decoder: RowDecoder, take: TakeReply) -> None:
    """Read all entities in one query or, if that is too much for Google, some campaigns at a time."""
    campaign_field = _campaign_field(query)
    try:
        client.restarting(lambda: take(client.search(query, decoder, can_narrow=bool(campaign_field))))
        return
    except ApiError as error:
        if not (campaign_field and error.needs_smaller_query):
            raise
        client.allow_retry(error)
        client.log.info(f"{error} Continuing campaign by campaign.")
    campaigns = [row["campaign"] for row in client.search_all(Query(("campaign.id",), "campaign"))]
    if campaign_field == "campaign.id":
        values = [str(campaign["id"]) for campaign in campaigns]
    else:
        values = [literal(campaign["resourceName"]) for campaign in campaigns]
    half = (len(values) + 1) // 2
    read_some(client, query, campaign_field, values, decoder, take, at_once=half)


def read_some(
    client: Client,
    query: Query,
    field: str,
    values: Sequence[str],
    decoder: RowDecoder,
    take: TakeReply,
    at_once: int | None = None,
) -> None:
    """Read the entities in which a field has one of these literals, in as few queries as Google will answer.

    The first query asks for `at_once` of the values, or for all.
    """

    def read(batch: Sequence[str]) -> None:
        batch_query = Query(query.fields, query.resource, (Condition(field, "IN", tuple(batch)),))
        client.restarting(lambda: take(client.search(batch_query, decoder, can_narrow=len(batch) > 1)))

    # Here the width counts values, and not days.
    width = QueryWidth(min(_MOST_VALUES_A_QUERY, at_once or len(values)))
    remaining = values
    while remaining:
        batch = remaining[: min(width.days, _MOST_VALUES_A_QUERY)]
        try:
            read(batch)
        except ApiError as error:
            if not error.needs_smaller_query or len(batch) == 1:
                raise
            client.allow_retry(error)
            width.note_failure(len(batch), client.is_on_last_try)
        else:
            remaining = remaining[len(batch) :]
            width.note_success()


def _campaign_field(query: Query) -> str | None:
    """Name the selected field, if there is one, by which a query can be split into campaigns."""
    for field in ("campaign.id", f"{query.resource}.campaign"):
        if field in query.fields:
            return field
    return None
