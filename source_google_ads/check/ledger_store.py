"""Test that the ledger store can be written."""

from source_google_ads.common.problems import SourceError
from source_google_ads.config import Config
from source_google_ads.config.form import Findings
from source_google_ads.state.ledgers.blob_store import BlobStore


def check_store(config: Config, findings: Findings) -> list[str]:
    """Give a line for the summary if the config has a store that works. Add a failure to `findings`."""
    if not config.ledger_store:
        return []
    try:
        BlobStore(config.ledger_store, config.max_retries).check_access()
    except SourceError as error:
        findings.problems.append(str(error))
        return []
    return [f"The ledger store {config.ledger_store.url} can be written."]
