"""Pick from an account's change feed the changes that one stream's rows have not followed yet."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from source_google_ads.catalog.records.changes import Change
from source_google_ads.catalog.resources.entities import inherits_from
from source_google_ads.common.schedule import HOUR
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.entities import inheritance
from source_google_ads.readers.entities.change_feed import ChangeFeed, overlap_start
from source_google_ads.readers.entities.outputs import EntityOutput
from source_google_ads.state.ledgers import entities
from source_google_ads.state.positions import EntityCursor


class PendingChanges(NamedTuple):
    """What the change feed says of one account's entities of one type, and of their parents."""

    # By name: the latest change of each entity in the feed, whether it has been sent or not.
    listed: Mapping[str, Change]
    # The entities with a change that has not been sent.
    unsent: Sequence[str]
    # The parents' changes from the cursor on, whether they have been followed or not.
    of_parents: Sequence[Change]
    # By type and id: the parents whose changes may affect this stream's rows, and have not been followed yet.
    edited_parents: Mapping[str, Mapping[str, Change]]
    # The latest local time up to which some changes could not be listed; "" if all could.
    unlisted_until: str

    def names_to_refetch(self) -> list[str]:
        """Name what a poll has to ask for: the changed entities, and the edited parents as `TYPE/ID`."""
        names = list(self.unsent)
        for parent, changes in self.edited_parents.items():
            names += [f"{parent}/{parent_id}" for parent_id in changes]
        return names


NO_CHANGES = PendingChanges(listed={}, unsent=(), of_parents=(), edited_parents={}, unlisted_until="")


class ChangePicker:
    """Compares the change feed with the changes that one stream's ledgers list as sent."""

    def __init__(
        self, context: StreamContext[EntityCursor], feed: ChangeFeed, output: EntityOutput, parents: Sequence[str]
    ) -> None:
        self._context = context
        self._feed = feed
        self._output = output
        self._parents = parents

    def pending(self, account: Account, since: str) -> PendingChanges:
        """Pick an account's changes from the local time `since` on. If that is "", none counts as pending."""
        changes = self._feed.changes(account.id, self._context.resource.query.resource)
        if changes is None:
            return NO_CHANGES
        recent = _changes_since(changes.by_entity, since)
        by_parent = {parent: self._changes_of_parent(account, parent, since) for parent in self._parents}
        of_parents: list[Change] = []
        for parents_changes in by_parent.values():
            of_parents += parents_changes.values()

        # Recalling them unpacks the ledger's keys, which a poll that finds no change is spared.
        ledger = self._context.state.ledgers.of(account.id)
        sent_keys = entities.sent_changes(ledger) if recent or of_parents else set()
        edited_parents = {}
        for parent, parents_changes in by_parent.items():
            if to_follow := self._to_follow(account, parent, parents_changes, sent_keys):
                edited_parents[parent] = to_follow
        return PendingChanges(
            listed=changes.by_entity,
            unsent=[name for name, change in recent.items() if change.key not in sent_keys],
            of_parents=of_parents,
            edited_parents=edited_parents,
            unlisted_until=changes.unlisted_until,
        )

    def _changes_of_parent(self, account: Account, parent: str, since: str) -> dict[str, Change]:
        """Give the recent changes to one type of parent, by name, but for those that no row can inherit."""
        changes = self._feed.changes(account.id, parent)
        if changes is None:
            return {}
        recent = _changes_since(changes.by_entity, since)
        return {name: change for name, change in recent.items() if inheritance.can_have_children(name)}

    def _to_follow(
        self, account: Account, parent: str, changes: Mapping[str, Change], sent_keys: Collection[str]
    ) -> dict[str, Change]:
        """Pick, by id, the unsent changes to one type of parent that may affect this stream's rows."""
        resource = self._context.resource
        unsent = {inheritance.id_of(name): change for name, change in changes.items() if change.key not in sent_keys}
        differences = self._known_differences(account, parent, unsent)
        if parent not in inherits_from(resource):  # the rows are only created with it
            return inheritance.perhaps_new(unsent, differences, lambda: self._output.names_in_ledger(account.id))
        return {
            parent_id: change
            for parent_id, change in unsent.items()
            if inheritance.is_affected(resource, parent, differences.get(parent_id))
        }

    def _known_differences(self, account: Account, parent: str, changes: Mapping[str, Change]) -> dict[str, int]:
        """Give what each change altered, by id. That is known if the parent's stream is in step with this one."""
        polled_at = self._context.state.cursor(account.id).polled_at
        differences = self._feed.differences.get((account.id, parent, polled_at))
        if not differences:
            return {}
        # The parent's last poll may have seen a change that was listed late, and so find no difference now.
        time_of_last_poll = overlap_start(account, (polled_at or 0) + HOUR)
        return {
            parent_id: bits
            for parent_id, bits in differences.items()
            if parent_id in changes and changes[parent_id].local_time >= time_of_last_poll
        }


def _changes_since(changes: Mapping[str, Change], since: str) -> dict[str, Change]:
    if not since:
        return {}
    return {name: change for name, change in changes.items() if change.local_time >= since}
