"""Resources that are read whole and compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from source_google_ads.accounts.account import Account
from source_google_ads.api.client import Client
from source_google_ads.gaql.query import Query
from source_google_ads.readers.contract import Delivery, Fetch, Read, StreamContext
from source_google_ads.readers.differences import Differences
from source_google_ads.records.layout import RecordLayout
from source_google_ads.state.positions import Position
from source_google_ads.timing.days import Span
from source_google_ads.tracking.snapshot import Snapshot

_ONLY_SCOPE = 0


class RereadReader:
    """Reads a re-read, or a custom query as written: one query for all of an account's rows."""

    def __init__(self, context: StreamContext[Position]) -> None:
        self.context = context
        self.layout = context.layout()
        self.columns = self.layout.properties
        self.differences = Differences(context, self.layout.identity)

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Snapshot]]:
        return [_Reread(self, account)] if is_due else []

    def distrust(self, account_id: str) -> None:
        self.context.state.ledgers.of(account_id).distrust(lambda scope: True)

    def resend(self, account_id: str, span: Span, is_repair: bool) -> None:
        self.distrust(account_id)
        self.context.state.position(account_id).is_stale = True


@dataclass
class _Reread(Read[Snapshot]):
    """One account's rows, read again."""

    reader: RereadReader
    account: Account

    def start(self) -> Fetch[Snapshot]:
        read = partial(_whole, self.reader.context.query, self.reader.layout, self.account.id)
        return lambda client: [[client.restarting(partial(read, client))]]

    def take(self, item: Snapshot) -> Delivery:
        zeroed = partial(self.reader.layout.zeroed, account_id=self.account.id, day="")
        return Delivery(self.reader.differences.of(self.account.id, _ONLY_SCOPE, item, zeroed), item.count)

    def finish(self) -> None:
        position, now = self.reader.context.state.position(self.account.id), self.reader.context.now
        position.note_poll(now, self.account.today(now).toordinal())
        position.in_flight = False


def _whole(query: Query, layout: RecordLayout, account_id: str, client: Client) -> Snapshot:
    snapshot = Snapshot()
    for rows in client.search(query, layout.decoder):
        snapshot.add(layout.convert(rows, account_id))
    return snapshot.completed()
