"""Open a stream's part of the ledger store, which one connection owns."""

import secrets
from typing import Any

import msgspec

from source_google_ads.engine.setup.field_types import row_definition_hash
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.ledgers.blob_store import BlobStore, StoreError
from source_google_ads.state.ledgers.encoding import Traits, traits_of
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
    state, config, warn = stream.state, stream.config, stream.warn
    name, token = f"{state.stream}/owner.json", state.saved.store_token
    owner = _read_owner(store, name, state.stream)
    row_definition = row_definition_hash(stream.resource, stream.field_types)
    claim = _Owner(token or secrets.token_hex(8), sorted(config.customer_ids), (*config.shard,), row_definition)
    is_other_shard = bool(owner and owner.shard != claim.shard and not stream.is_truncating)
    where = f"The ledger store {store.url}"
    if token and not owner:
        raise StoreError(
            f"{where} has no ledgers of {state.stream}, though the state says that it had. It was emptied, its "
            "location changed, or its folder is not kept between syncs. Restore or copy the ledgers there. Or else "
            f"clear the state and data of {state.stream}, to read it again from its start."
        )
    if owner and token and owner.token != token:
        raise StoreError(
            f"{where} has been taken for {state.stream} by another connection, or by this one under a newer state. "
            "Give the other connection a ledger_store of its own. Then clear the state of "
            f"{state.stream} here and keep its data: the next sync takes the store back."
        )
    # With no token, assume that this is the owner after its state was cleared, unless it reads other accounts.
    if owner and not token and (is_other_shard or set(owner.customer_ids).isdisjoint(claim.customer_ids)):
        raise StoreError(
            f"{where} is used for {state.stream} by another connection, with other accounts or another shard. Give "
            f"each connection a ledger_store of its own. If the other is gone, delete {state.stream}/ there."
        )
    if owner and not token and owner.row_definition != claim.row_definition:
        store.delete_folder(state.stream)  # the keys belong to an earlier query, whose table was cleared
    if claim != owner:
        store.put_all({name: msgspec.json.encode(claim)})
    ledgers = StoreLedgers(store, state.stream, lambda account_id: state.position(account_id).sent)
    if any(Traits.INEXACT in traits_of(blob) for blob in state.saved.ledgers.values()):
        warn(
            f"{state.stream} gave up keys before it had a ledger store, so its table may hold rows that only "
            "`revision` hides. Refresh it once, removing its records, to make the raw table right."
        )
    _move_ledgers_to_store(state, ledgers)
    state.saved.store_token = claim.token
    return ledgers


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
    for account_id in state.saved.ledgers:
        state.position(account_id)
    ledgers.prefetch(state.saved.ledgers)
    for account_id, blob in state.saved.ledgers.items():
        old, new = Ledger(blob), ledgers.of(account_id)
        for unit in old.units:
            if contents := old.recall(unit):
                if held := new.recall(unit):  # written by a sync whose state was then lost
                    keys = sorted({*(held.keys or ()), *(contents.keys or ())})
                    may_have_stale_rows = contents.may_have_stale_rows or contents.keys is None
                    contents = contents._replace(
                        digest=None,
                        keys=keys,
                        fingerprints=None,
                        key_digest=None,
                        may_have_stale_rows=may_have_stale_rows,
                    )
                new.record(unit, contents)
        if ledgers.is_full:
            ledgers.save()
    ledgers.save()
    ledgers.confirm()
    # On the first move, the store cannot know what the previous sync sent after its last checkpoint.
    ledgers.knows_all_sent = state.saved.store_token is not None
    for account_id in list(state.saved.ledgers):
        state.in_state.drop(account_id)
