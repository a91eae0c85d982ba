"""Pass the saved state from a warehouse to the engine, and back."""

from collections.abc import Collection, Sequence

from msgspec import structs

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.config import Config
from source_google_ads.engine.events import SCHEDULED, ManualRequest, Selection
from source_google_ads.engine.sync import Sync
from source_google_ads.google.accounts.directory import Listing
from source_google_ads.warehouse.records import VERSION, ConnectionRecord, state_for_engine
from source_google_ads.warehouse.warehouse import Warehouse


def engine_for(
    warehouse: Warehouse, config: Config, resources: Sequence[Resource], request: ManualRequest = SCHEDULED
) -> Sync:
    """Make the engine that reads these streams, starting from the state saved in the warehouse."""
    selections = [Selection(resource, is_incremental=resource.kind is not Kind.AS_WRITTEN) for resource in resources]
    # Hide each query's `row_definition` from the engine: StreamLoad checks it for changes, since it knows the table.
    states = {
        name: state_for_engine(structs.replace(record.state, row_definition=None))
        for name, record in warehouse.state.streams.items()
    }
    shared = warehouse.state.connection.shared
    sync = Sync(config, selections, warehouse.log, saved=states, shared=shared, request=request)
    sync.dispatcher.stop_request = warehouse.stop_request
    return sync


def connection_record(warehouse: Warehouse, sync: Sync, owners: dict[str, str] | None = None) -> ConnectionRecord:
    """Build the connection's record to save, keeping the account look-ups that other configs need.

    A run of only some streams or accounts passes no `owners`. The saved owners and all saved look-ups then stay.
    """
    saved = warehouse.state.connection
    shared = sync.connection.shared()
    of_other_configs = sync.connection.directory.of_other_configs
    kept_look_ups = {
        root_id: listing
        for root_id, listing in saved.shared.directory.items()
        if isinstance(listing, Listing) and (owners is None or _lists_any(root_id, listing, of_other_configs))
    }
    shared = structs.replace(shared, directory=kept_look_ups | shared.directory)
    return structs.replace(saved, version=VERSION, shared=shared, owners=saved.owners if owners is None else owners)


def _lists_any(root_id: str, listing: Listing, account_ids: Collection[str]) -> bool:
    """Tell whether the account that was looked up, or one of its clients, is among these accounts."""
    return root_id in account_ids or any(client.id in account_ids for client in listing.clients or ())
