"""A custom query that runs exactly as its author wrote it."""

from source_google_ads.streams.reread import RereadStream


class AsWrittenStream(RereadStream):
    """Its rows have no identity, so it has no key or cursor, and is only ever a full refresh."""

    stamp_columns = {}  # noqa: RUF012

    @property
    def primary_key(self) -> None:
        return None

    @property
    def cursor_field(self) -> list[str]:
        return []
