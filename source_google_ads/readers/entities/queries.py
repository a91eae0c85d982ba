"""Read entities, all or some, in parts if they are too many for Google at once."""

from collections.abc import Callable, Iterable, Sequence

from source_google_ads.catalog.gaql.query import Condition, Query, literal
from source_google_ads.catalog.records.rows import Row, RowDecoder
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import ApiError
from source_google_ads.readers.query_width import QueryWidth

_MOST_VALUES_A_QUERY = 5_000
_Take = Callable[[Iterable[list[Row]]], None]


def read_all(client: Client, query: Query, decoder: RowDecoder, take: _Take) -> None:
    """Pass each query's rows to `take`. It may see a row twice, if a query has to be repeated."""
    field = next((each for each in ("campaign.id", f"{query.resource}.campaign") if each in query.fields), None)
    try:
        return client.restarting(lambda: take(client.search(query, decoder, can_narrow=bool(field))))
    except ApiError as error:
        if not (field and error.needs_smaller_query):
            raise
        client.allow_retry(error)
        client.log.info(f"{error} Continuing campaign by campaign.")
    listed = [row["campaign"] for row in client.search_all(Query(("campaign.id",), "campaign"))]
    values = [str(each["id"]) if field == "campaign.id" else literal(each["resourceName"]) for each in listed]
    return read_some(client, query, field, values, decoder, take, (len(values) + 1) // 2)


def read_some(
    client: Client, query: Query, field: str, values: Sequence[str], decoder: RowDecoder, take: _Take, at_once: int = 0
) -> None:
    """Read the entities in which a field has one of these literals."""

    def read(part: Sequence[str]) -> None:
        some = Query(query.fields, query.resource, (Condition(field, "IN", tuple(part)),))
        client.restarting(lambda: take(client.search(some, decoder, can_narrow=len(part) > 1)))

    width = QueryWidth(min(_MOST_VALUES_A_QUERY, at_once or len(values)))
    while part := values[: min(width.days, _MOST_VALUES_A_QUERY)]:
        try:
            read(part)
        except ApiError as error:
            if not error.needs_smaller_query or len(part) == 1:
                raise
            client.allow_retry(error)
            width.note_failure(len(part), client.is_on_last_try)
        else:
            values = values[len(part) :]
            width.note_success()
