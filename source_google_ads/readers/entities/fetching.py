"""The part of an entity read that runs in a worker thread: ask Google, or replay a recording, and convert the rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from source_google_ads.catalog.gaql.query import literal
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import ApiError
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.entities import inheritance
from source_google_ads.readers.entities.outputs import EntityOutput
from source_google_ads.readers.entities.pending_changes import PendingChanges
from source_google_ads.readers.entities.queries import TakeReply, read_all, read_some
from source_google_ads.readers.recordings import Recording
from source_google_ads.state.ledgers.entities import EntityRows
from source_google_ads.state.positions import EntityCursor

# The one item of an entity read. The recording says what was asked for, and has rows only if a history needs them.
EntityItem = tuple[EntityRows, Recording]


@dataclass(frozen=True)
class EntityFetch:
    """The `Fetch` of one account's entities: all of them, or those that `changes` calls for."""

    context: StreamContext[EntityCursor]
    output: EntityOutput
    account_id: str
    changes: PendingChanges
    is_whole: bool
    # Whether other entities inherit from these, so that what they hand down has to be hashed.
    is_parent: bool
    # For a history: its base stream's replies, which are used instead of asking Google.
    to_replay: Recording | None

    def __call__(self, client: Client) -> Iterator[list[EntityItem]]:
        try:
            item = self._gather(client, is_whole=self.is_whole, to_replay=self.to_replay)
        except ApiError as error:
            if self.is_whole or error.code != "BAD_RESOURCE_ID":
                raise
            item = self._gather(client, is_whole=True)  # Google refuses a name that its own feed gave
        if not self.to_replay and self._is_refetch_unanswered(item):
            item = self._gather(client, is_whole=True)  # that tells an outage from entities that are gone
        yield [item]

    def _is_refetch_unanswered(self, item: EntityItem) -> bool:
        """Tell whether an empty reply lacks an entity that the feed lists as changed, and not as removed."""
        gathered, recording = item
        if recording.is_whole or not gathered.has_empty_reply:
            return False
        lacking = [name for name in self.changes.unsent if name not in gathered.names]
        return any(self.changes.listed[name].status != "REMOVED" for name in lacking)

    def _gather(self, client: Client, is_whole: bool, to_replay: Recording | None = None) -> EntityItem:
        """Collect the rows of a recording, or of all entities, or of the changed ones."""
        gathered = EntityRows()
        recording = Recording(slices=[], names=None if is_whole else self.changes.names_to_refetch(), left_out=[])

        def take_reply(slices: Iterable[list[Row]]) -> None:
            gathered.start_query()
            is_empty = True
            for rows in slices:
                is_empty = False
                left_out = to_replay.left_out if to_replay else client.field_selection.left_out
                self.output.gather(gathered, rows, self.account_id, left_out)
                self._note_inheritance(gathered, rows)
                if self.context.is_recorded:
                    recording.add(rows)
            if is_empty:
                gathered.has_empty_reply = True

        if to_replay:
            take_reply(to_replay.replay(self.output.layout.decoder))
            if to_replay.has_empty_reply:
                gathered.has_empty_reply = True
        elif is_whole:
            read_all(client, self.context.query, self.output.layout.decoder, take_reply)
        else:
            self._read_changed(client, gathered, take_reply)
        refused_fields = sorted(client.field_selection.left_out)
        return gathered, recording._replace(left_out=refused_fields, has_empty_reply=gathered.has_empty_reply)

    def _read_changed(self, client: Client, gathered: EntityRows, take_reply: TakeReply) -> None:
        """Read the children of the edited parents, and then the changed entities that were not among them."""
        query = self.context.query
        decoder = self.output.layout.decoder
        for parent in self.changes.edited_parents:
            read_some(client, query, f"{parent}.id", self._ids_to_read(parent), decoder, take_reply)
        names = [literal(name) for name in self.changes.unsent if name not in gathered.names]
        read_some(client, query, self._name_field, names, decoder, take_reply)

    def _ids_to_read(self, parent: str) -> list[str]:
        """List the edited parents of one type, but not an ad group whose whole campaign is read anyway."""
        changes = self.changes.edited_parents[parent]
        if parent != "ad_group":
            return list(changes)
        campaign_ids = self.changes.edited_parents.get("campaign", {})
        return [
            ad_group_id
            for ad_group_id, change in changes.items()
            if inheritance.id_of(change.campaign) not in campaign_ids
        ]

    def _note_inheritance(self, gathered: EntityRows, rows: list[Row]) -> None:
        """Note for each row the latest new change among its parents, and what it hands down if it is a parent."""
        for parent, changes in self.changes.edited_parents.items():
            if f"{parent}.id" in self.context.query.fields:
                change_of_row = [changes.get(str(parent_id)) for parent_id in column(rows, f"{parent}.id")]
            else:  # without its id, a parent may be any row's
                latest = max(changes.values(), key=lambda change: change.local_time)
                change_of_row = [latest] * len(rows)
            for name, change in zip(column(rows, self._name_field), change_of_row, strict=True):
                noted = gathered.inherited.get(name)
                if change and (noted is None or change.local_time >= noted.local_time):
                    gathered.inherited[name] = change
        if self.is_parent:
            gathered.handed_down.update(inheritance.handed_down(self.context.resource, rows))

    @property
    def _name_field(self) -> str:
        return f"{self.context.resource.query.resource}.resource_name"
