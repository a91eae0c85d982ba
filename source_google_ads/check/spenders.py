"""Rank accounts by what they spent, so that `doctor` tries those that have rows."""

from collections.abc import Sequence
from functools import partial

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.common.days import Span
from source_google_ads.engine.running.requests import Requests
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import ApiError
from source_google_ads.readers.queries import within

# Very roughly, the units that a US dollar buys. That is enough to rank by, and any other currency counts as 1.
_CURRENCIES_BY_UNITS = {
    4: "AED BRL ILS MYR PEN PLN QAR RON SAR",
    8: "BOB CNY DKK HKD MAD NOK SEK",
    25: "CZK MDL MXN THB TWD ZAR",
    60: "EGP INR MKD PHP RUB TRY UAH UYU",
    150: "BDT DZD ISK JPY KES NPR RSD",
    400: "CRC HUF KZT LKR PKR",
    1_200: "ARS CLP KRW NGN",
    4_000: "COP PYG TZS UGX",
    20_000: "IDR UZS VND",
}
_UNITS_A_DOLLAR = {
    currency: units for units, currencies in _CURRENCIES_BY_UNITS.items() for currency in currencies.split()
}


def by_spend(api: Requests, accounts: Sequence[Account], days: Span) -> dict[Account, float | ApiError]:
    """Give each account's spend in its own currency, the largest first, for one operation each. Errors come last."""
    spends = api.gather("spend", dict.fromkeys(accounts, partial(_fetch_spend, days)))

    def in_dollars(account: Account) -> float:
        spend = spends[account.id]
        if isinstance(spend, ApiError):
            return -1
        return spend / _UNITS_A_DOLLAR.get(account.currency, 1)

    return {account: spends[account.id] for account in sorted(accounts, key=in_dollars, reverse=True)}


def _fetch_spend(days: Span, client: Client) -> float:
    rows = client.search_all(within(Query(("metrics.cost_micros",), "customer"), days))
    return sum(int(row.get("metrics", {}).get("costMicros", 0)) for row in rows) / 1e6
