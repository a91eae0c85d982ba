"""`account_labels`: which clients it leaves out, and which of its names no manager has."""

from collections.abc import Iterator, Mapping

from source_google_ads.common.problems import quoted, some_of
from source_google_ads.config import Config
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.accounts.listings import Listing


def is_left_out_by_labels(account: Account, config: Config) -> bool:
    """Tell whether an account has none of the configured labels. Managers, and ids that the config names, need none."""
    if not config.account_labels or account.is_manager or account.id in config.customer_ids:
        return False
    return config.account_labels.isdisjoint(account.labels)


def unknown_labels(listings: Mapping[str, Listing], config: Config) -> list[str]:
    """List the configured labels that no manager has."""
    return sorted(config.account_labels - _managers_labels(listings))


def label_problems(listings: Mapping[str, Listing], config: Config) -> Iterator[str]:
    """Describe each unknown label, and name those that exist."""
    names = some_of([quoted(name) for name in sorted(_managers_labels(listings))], 200)
    advice = f"The labels are {names}." if names else "There is none yet: add it to the clients in Google Ads."
    for name in unknown_labels(listings, config):
        yield f"account_labels: no manager in customer_id has the label {quoted(name)}. {advice}"


def _managers_labels(listings: Mapping[str, Listing]) -> set[str]:
    names: set[str] = set()
    for listing in listings.values():
        names.update(listing.labels or ())
    return names
