"""The streams that read all their rows each time, such as label. Their reader is in readers/rereads/."""

from source_google_ads.state.ledgers.size_limit import LedgerKind
from source_google_ads.streams.resource import ResourceStream


class RereadStream(ResourceStream):
    """Rows that have no day, and that the change feed does not cover.

    Its cursor is the time of each account's last read. Once `reread_interval` has passed, a sync reads all the rows
    and compares them with the ledger. It sends those that are new or changed, and a deletion for each that is gone.

    Deleting needs the keys. When they do not fit in the state, the stream stops rather than leave a wrong table, unless
    the config has a ledger store or accepts revisions.
    """

    @property
    def ledger_kind(self) -> LedgerKind:
        return LedgerKind.KEYS


class AsWrittenStream(RereadStream):
    """A custom query that is sent unchanged, and whose rows replace the whole table at every sync.

    Its rows have no key to be compared by, so it offers only full refresh and keeps no state. If an account cannot be
    read, it fails rather than replace the table with less.
    """

    primary_key = None
    # To the CDK, a stream with no cursor field is not incremental.
    cursor_field = []  # noqa: RUF012
