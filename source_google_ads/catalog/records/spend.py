"""The rows of ad_spend_daily: each ad's spend, and what each campaign spent outside any ad."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from itertools import repeat
from typing import Any, NamedTuple

from source_google_ads.catalog.records.columns import DATE, INTEGER, NUMBER, TEXT
from source_google_ads.catalog.records.ids import Identity
from source_google_ads.catalog.records.layout import KeyedRows, Properties, Writer
from source_google_ads.catalog.records.rows import Row, column, decoder_of

SPEND_COLUMNS: Properties = {
    "id": {"type": "string"},
    "stat_date": DATE,
    **dict.fromkeys(("platform", "client_key", "account_id", "campaign_id", "adgroup_id", "ad_id", "currency"), TEXT),
    "spend": NUMBER,
    "impressions": INTEGER,
    "clicks": INTEGER,
    "conversions": NUMBER,
    "conversion_value": NUMBER,
    "attribution_setting": TEXT,
    "customer_id": INTEGER,
}
SPEND_IDENTITY = Identity(("resource_name",), dated=True, segments=())
# These two are in the order of the attributes of Spend.
_IDS = ("campaign.id", "ad_group.id", "ad_group_ad.ad.id")
_FIGURES: dict[str, type] = {
    "metrics.cost_micros": int,
    "metrics.impressions": int,
    "metrics.clicks": int,
    "metrics.conversions": float,
    "metrics.conversions_value": float,
}
_COLUMN_OF_METRIC = {
    "metrics.cost_micros": "cost_micros",
    "metrics.impressions": "impressions",
    "metrics.clicks": "clicks",
    "metrics.conversions": "conversions",
    "metrics.conversions_value": "conversion_value",
}
SPEND_DECODER = decoder_of(
    ("segments.date", "campaign.resource_name", "ad_group_ad.resource_name", *_IDS, *_FIGURES), _FIGURES
)
# Google rounds each row's conversions, so a smaller difference between a campaign and its ads counts as 0.
_ROUNDING_NOISE = 1e-4


class Spend(NamedTuple):
    """One day's figures of an ad or a campaign."""

    # The resource name of the ad or campaign.
    name: str
    campaign_id: str | None = None
    adgroup_id: str | None = None
    ad_id: str | None = None
    cost_micros: int = 0
    impressions: int = 0
    clicks: int = 0
    conversions: float = 0.0
    conversion_value: float = 0.0


class AccountColumns(NamedTuple):
    """The columns that all of an account's rows share."""

    account_id: str
    client_key: str
    currency: str
    attribution_setting: str | None


def read_spend(rows: Sequence[Row], resource: str) -> list[Spend]:
    """Read the rows of a query FROM `resource`, which is ad_group_ad or campaign."""
    names = column(rows, f"{resource}.resource_name")
    ids = [column(rows, field) for field in _IDS]
    figures = [map(_finite_or, column(rows, field), repeat(number_type(0))) for field, number_type in _FIGURES.items()]
    # `map` takes one value from each column to make a Spend.
    return list(map(Spend, names, *ids, *figures))


def outside_ads(campaigns: Iterable[Spend], ads: Iterable[Spend]) -> list[Spend]:
    """Subtract each campaign's ads from it, so that the day sums to what its campaigns spent.

    >>> [rest.cost_micros for rest in outside_ads([Spend("c", "1", cost_micros=9)], [Spend("a", "1", cost_micros=4)])]
    [5]
    """
    ads_by_campaign: defaultdict[str | None, list[Spend]] = defaultdict(list)
    for ad in ads:
        ads_by_campaign[ad.campaign_id].append(ad)
    remainders = []
    for campaign in campaigns:
        rest = _less_its_ads(campaign, ads_by_campaign[campaign.campaign_id])
        if rest.cost_micros or rest.impressions or rest.clicks or rest.conversions or rest.conversion_value:
            remainders.append(rest)
    return remainders


def _less_its_ads(campaign: Spend, ads: list[Spend]) -> Spend:
    return campaign._replace(
        cost_micros=campaign.cost_micros - sum(ad.cost_micros for ad in ads),
        impressions=campaign.impressions - sum(ad.impressions for ad in ads),
        clicks=campaign.clicks - sum(ad.clicks for ad in ads),
        conversions=_rounded_remainder(campaign.conversions, [ad.conversions for ad in ads]),
        conversion_value=_rounded_remainder(campaign.conversion_value, [ad.conversion_value for ad in ads]),
    )


def is_of_an_ad(key: str) -> bool:
    """Tell whether a row's key is an ad's, and not that of what a campaign spent outside its ads."""
    return "adGroupAds/" in key


def columns_of(fields: Iterable[str]) -> list[str]:
    """Name the columns that some of Google's fields fill."""
    return [_COLUMN_OF_METRIC[field] for field in fields if field in _COLUMN_OF_METRIC]


def counts_by_its_flags(action: dict[str, Any]) -> bool:
    """Tell whether a conversion action's own settings say that it counts in `metrics.conversions`."""
    return bool(action.get("includeInConversionsMetric", action.get("primaryForGoal")))


def attribution_setting(conversion_actions: Sequence[dict[str, Any]], converting: Collection[str] = ()) -> str:
    """Describe the models and windows of the actions that count: by their flags, or since they are among `converting`.

    >>> attribution_setting([{"conversionAction": {"status": "ENABLED", "includeInConversionsMetric": True,
    ...     "attributionModelSettings": {"attributionModel": "GOOGLE_ADS_LAST_CLICK"},
    ...     "clickThroughLookbackWindowDays": "30", "viewThroughLookbackWindowDays": "1"}}])
    'GOOGLE_ADS_LAST_CLICK 30d_click 1d_view'
    """
    settings = set()
    for row in conversion_actions:
        action = row["conversionAction"]
        counts = counts_by_its_flags(action) or action.get("resourceName") in converting
        if counts and action.get("status") == "ENABLED":
            settings.add(_model_and_windows(action))
    return "; ".join(sorted(settings)) or "none"


def _model_and_windows(action: dict[str, Any]) -> str:
    words = [action.get("attributionModelSettings", {}).get("attributionModel", "UNSPECIFIED")]
    for interaction in ("click", "view"):
        if days := action.get(f"{interaction}ThroughLookbackWindowDays"):
            words.append(f"{days}d_{interaction}")
    return " ".join(words)


class SpendLayout:
    """Writes spends as rows of ad_spend_daily."""

    def __init__(self, selected: Collection[str] | None) -> None:
        self._writer = Writer(SPEND_COLUMNS, selected)

    def convert(
        self, spends: Sequence[Spend], account_columns: AccountColumns, day: str, left_out: Collection[str]
    ) -> KeyedRows:
        """Write one account's day. The column of a field that was `left_out` of the query is null."""
        keys = [f"{spend.name}|" for spend in spends]  # an id with its date left blank
        return self._write(keys, spends, account_columns, day, left_out)

    def tombstones(self, keys: Sequence[str], account_columns: AccountColumns, day: str) -> list[bytes]:
        """Write the rows that stand for deleted ones, with zero for every figure."""
        return self._write(list(keys), [Spend(name="")] * len(keys), account_columns, day).lines

    def _write(
        self,
        keys: list[str],
        spends: Sequence[Spend],
        account_columns: AccountColumns,
        day: str,
        left_out: Collection[str] = (),
    ) -> KeyedRows:
        shared = {
            **account_columns._asdict(),
            "platform": "google_ads",
            "stat_date": day,
            "customer_id": int(account_columns.account_id),
        }
        # Transpose the spends into a column for each attribute.
        values: dict[str, Iterable[Any]] = dict(zip(Spend._fields, zip(*spends, strict=True), strict=False))
        values |= {name: repeat(value) for name, value in shared.items()}
        values |= {name: repeat(None) for name in columns_of(left_out)}
        values["id"] = [SPEND_IDENTITY.id_of(key, day) for key in keys]
        # A double would lose micros in currencies with large amounts.
        values["spend"] = [Decimal(spend.cost_micros).scaleb(-6) for spend in spends]
        return KeyedRows(keys, self._writer.lines(len(keys), values))


def _finite_or(value: float | None, zero: float) -> Any:
    """Give `zero` in place of a figure that is missing, NaN or infinite."""
    return value if value and math.isfinite(value) else zero


def _rounded_remainder(total: float, parts: list[float]) -> float:
    rest = total - math.fsum(parts)
    return 0.0 if parts and abs(rest) < _ROUNDING_NOISE else round(rest, 6)
