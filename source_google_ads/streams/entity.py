"""The stream of an entity that Google's change feed covers, such as campaign. Its reader is in readers/entities/."""

from collections.abc import Iterator
from typing import Any

from source_google_ads.state.ledgers.entities import HANDED_DOWN
from source_google_ads.state.ledgers.ledger import Needs
from source_google_ads.state.ledgers.size_limit import LedgerKind
from source_google_ads.state.saved import StreamState
from source_google_ads.streams.resource import ResourceStream


class EntityStream(ResourceStream):
    """Campaigns, ad groups and the like, each as it is now.

    Its cursor is each account's place in the change feed. A sync fetches the entities that the feed lists, and now and
    then all of them, since the feed misses some changes. A removed entity keeps its row, marked as REMOVED.

    Its ledgers hold the entities' names, only to notice a removal that the feed has missed. So it gives them up when
    another stream's keys need the room, and goes on with a warning.
    """

    @property
    def ledger_kind(self) -> LedgerKind:
        return LedgerKind.NAMES

    def ledger_needs(self, state: StreamState[Any], now: int) -> Needs:
        """Keep the hashes of what children inherit. Without them, a parent's every edit costs its children a query."""
        return Needs(untrimmed_partition=HANDED_DOWN)

    def size_warnings(self, state: StreamState[Any]) -> Iterator[str]:
        yield from super().size_warnings(state)
        yield from self._warn_of_dropped_ledgers(
            state, consequence="a removal that Google's change feed does not list goes undetected"
        )
