"""Open a stream's part of the ledger store, which one connection owns."""

import secrets
from typing import Any

import msgspec

from source_google_ads.airbyte.state_limit import accounts_without_keys
from source_google_ads.engine.setup.field_types import row_definition_hash
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.ledgers.blob_store import BlobStore, StoreError
from source_google_ads.state.ledgers.contents import Contents
from source_google_ads.state.ledgers.ledger import Ledger
from source_google_ads.state.ledgers.store_ledgers import StoreLedgers
from source_google_ads.state.saved import StreamState


class _Owner(msgspec.Struct):
    """The connection that last claimed a stream's ledgers: the token in its state, and the accounts it reads."""

    token: str
    customer_ids: list[str]
    shard: tuple[int, int]
    # For a custom query: the hash of its primary key and filter.
    row_definition: str | None = msgspec.field(name="meaning")


def open_store(store: BlobStore, stream: StreamContext[Any]) -> StoreLedgers:
    """Check or claim ownership of the stream's ledgers in the store, and move any ledgers from state into it."""
    state = stream.state
    owner_file = f"{state.stream}/owner.json"
    owner = _read_owner(store, owner_file, state.stream)
    claim = _Owner(
        token=state.saved.store_token or secrets.token_hex(8),
        customer_ids=sorted(stream.config.customer_ids),
        shard=(stream.config.shard.number, stream.config.shard.total),
        row_definition=row_definition_hash(stream.resource, stream.field_types),
    )
    if state.saved.store_token:
        _require_same_token(store, state.stream, owner, claim)
    elif owner:
        _require_same_accounts(store, stream, owner, claim)
        if owner.row_definition != claim.row_definition:
            store.delete_folder(state.stream)  # the keys belong to an earlier query, whose table was cleared
    if claim != owner:
        store.put_all({owner_file: msgspec.json.encode(claim)})

    ledgers = StoreLedgers(store, state.stream, lambda account_id: state.position(account_id).sent)
    if accounts_without_keys(state):
        stream.warn(
            f"{state.stream} gave up keys before it had a ledger store, so its table may hold rows that only "
            "`revision` hides. Refresh it once, removing its records, to make the raw table right."
        )
    _move_ledgers_to_store(state, ledgers)
    state.saved.store_token = claim.token
    return ledgers


def _require_same_token(store: BlobStore, stream: str, owner: _Owner | None, claim: _Owner) -> None:
    """For a state that has used the store: raise unless the store is still this connection's."""
    if not owner:
        raise StoreError(
            f"The ledger store {store.url} has no ledgers of {stream}, though the state says that it had. It was "
            "emptied, its location changed, or its folder is not kept between syncs. Restore or copy the ledgers "
            f"there. Or else clear the state and data of {stream}, to read it again from its start."
        )
    if owner.token != claim.token:
        raise StoreError(
            f"The ledger store {store.url} has been taken for {stream} by another connection, or by this one under a "
            "newer state. Give the other connection a ledger_store of its own. Then clear the state of "
            f"{stream} here and keep its data: the next sync takes the store back."
        )


def _require_same_accounts(store: BlobStore, stream: StreamContext[Any], owner: _Owner, claim: _Owner) -> None:
    """For a state with no token: take it for the owner's, which was cleared, but raise if it reads other accounts."""
    name = stream.state.stream
    is_other_shard = owner.shard != claim.shard and not stream.is_truncating
    if is_other_shard or set(owner.customer_ids).isdisjoint(claim.customer_ids):
        raise StoreError(
            f"The ledger store {store.url} is used for {name} by another connection, with other accounts or another "
            f"shard. Give each connection a ledger_store of its own. If the other is gone, delete {name}/ there."
        )


def _read_owner(store: BlobStore, name: str, stream: str) -> _Owner | None:
    blob = store.get(name)
    try:
        return None if blob is None else msgspec.json.decode(blob, type=_Owner)
    except msgspec.DecodeError:
        raise StoreError(
            f"The ledger store {store.url} is damaged: {name} cannot be read. Delete that file, clear the state of "
            f"{stream} and keep its data."
        ) from None


def _move_ledgers_to_store(state: StreamState[Any], ledgers: StoreLedgers) -> None:
    """Copy the ledgers that the state holds into the store, and drop them from the state once they are saved."""
    for account_id in state.saved.ledgers:
        state.position(account_id)  # adds a missing one, in which the store notes its ledger's version
    ledgers.prefetch(state.saved.ledgers)
    for account_id, blob in state.saved.ledgers.items():
        in_state = Ledger(blob)
        in_store = ledgers.of(account_id)
        for partition in in_state.partitions:
            contents = in_state.recall(partition)
            if not contents:
                continue
            if stored_contents := in_store.recall(partition):  # written by a sync whose state was then lost
                contents = _with_keys_of_both(contents, stored_contents)
            in_store.record(partition, contents)
        if ledgers.is_full:
            ledgers.save()
    ledgers.save()
    ledgers.confirm()
    # On the first move, the store cannot know what the previous sync sent after its last checkpoint.
    ledgers.knows_all_sent = state.saved.store_token is not None
    for account_id in list(state.saved.ledgers):
        state.in_state.drop(account_id)


def _with_keys_of_both(in_state: Contents, in_store: Contents) -> Contents:
    """Join two records of one partition. The table may match either, so no hash is kept and all rows are sent again."""
    return in_state._replace(
        keys=sorted({*(in_store.keys or ()), *(in_state.keys or ())}),
        digest=None,
        fingerprints=None,
        key_digest=None,
        may_have_stale_rows=in_state.may_have_stale_rows or in_state.keys is None,
    )
