"""Two clients' September, with settings that change, synced three times and built once."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from dev.harness import FIELDS_FILE
from dev.sandbox import Sandbox, seed_account
from integration_tests.dbt.client_access import MODEL_SETTINGS, follow_recipe
from integration_tests.dbt.client_project import OTHER_TABLES, install
from integration_tests.dbt.old_fivetran import old_tables
from integration_tests.dbt.old_transfer import TRANSFER_ID, old_views
from integration_tests.dbt.search_terms import add_negative_keywords, add_search_terms
from integration_tests.dbt.tagged_pages import add_tagged_pages
from integration_tests.dbt.warehouse import config_of
from source_google_ads.catalog.resources import BUILT_IN

FIRST_DAY = date(2026, 8, 25)
FIRST_SYNC, SECOND_SYNC, LAST_SYNC = (datetime(2026, 9, day, 15, tzinfo=UTC) for day in (10, 15, 24))
# In New York this is still the 11th, and in Auckland it is the afternoon of the 12th.
EDITED = datetime(2026, 9, 12, 2, tzinfo=UTC)
HISTORIES = [stream.history_of for stream in BUILT_IN.values() if stream.history_of and not stream.is_report_history]
STREAMS = [name for name in BUILT_IN if name != "click_view"]
# One setting of each stream that has a history, for the newest entity of its kind.
EDITS = {
    **{kind: ("name", "Renamed, 'twice'") for kind in HISTORIES if f"{kind}.name" in BUILT_IN[kind].query.fields},
    **dict.fromkeys(("ad_group_ad", "customer_asset", "campaign_asset", "ad_group_asset"), ("status", "PAUSED")),
    **dict.fromkeys(("campaign_shared_set", "campaign_asset_set"), ("status", "REMOVED")),
    **dict.fromkeys(("campaign_criterion", "ad_group_criterion", "ad_group_bid_modifier"), ("bid_modifier", 1.5)),
    "customer": ("final_url_suffix", "utm_source=account"),
}
# Each address's page, and its source, medium, campaign, term, content and id.
PAGES = {
    "https://shop.example/a?utm_source=google&utm_medium=cpc&utm_campaign=spring+sale%2026&utm_term={keyword}"
    "&utm_content=a%26b%2Bc%2520&utm_id=7#utm_id=8": (
        *("https://shop.example/a", "google", "cpc", "spring sale 26", "{keyword}", "a&b+c%20", "7"),
    ),
    "https://shop.example/b{ignore}?xutm_source=no&UTM_Medium=Email&utm_campaign=R%C3%b6sterei-ü%E2%82%AC%F0%9F%8E%89"
    "&utm_term=&utm_content=50%&utm_id=caf%E9": (
        *("https://shop.example/b", None, "Email", "Rösterei-ü€🎉", None, "50%", "caf%E9"),
    ),
    "https://shop.example/c?next=/d?utm_source=inner&utm_id=&utm_id=9": ("https://shop.example/c", *[None] * 5, "9"),
    "https://shop.example/it's#top?utm_source=no": ("https://shop.example/it's", *[None] * 6),
}
TWO_URLS = ['https://shop.example/a?b="ü"', "https://shop.example/b"]
CUSTOM_QUERIES = [
    {
        "name": "ByWeek",
        "query": "SELECT campaign.id, campaign.name, metrics.cost_micros, metrics.cost_per_conversion FROM campaign",
        "period": "week",
    },
    {"name": "budgets", "query": "SELECT campaign_budget.id, campaign_budget.amount_micros FROM campaign_budget"},
    {
        "name": "pasted",
        "query": "SELECT segments.date, metrics.cost_micros FROM customer WHERE segments.date = '2026-09-20'",
        "as_written": True,
    },
]


def days_of(account, first=FIRST_DAY):
    return [first + timedelta(number) for number in range((account.today() - first).days + 1)]


def units(micros):
    return Decimal(micros).scaleb(-6)


def rate_on(day):
    """Give the dollars that one New Zealand dollar bought."""
    return Decimal("0.612345678912") + Decimal(day.day) / 1000


def live_through_september(warehouse, folder, **scope):
    warehouse.loader = "sync"
    with Sandbox(fields=FIELDS_FILE, now=FIRST_SYNC) as google:
        return September(google, warehouse, folder, **scope)


class September:
    """The sandbox's side of the story, which remembers what each entity was and when."""

    def __init__(self, google, warehouse, folder, streams=STREAMS, selection=()):
        self.google, self.warehouse = google, warehouse
        self.fivetran_views, self.old_fivetran = (f"{warehouse.target['schema']}_{end}" for end in ("fivetran", "old"))
        self.transfer_views, self.old_transfer = (f"{warehouse.target['schema']}_{end}" for end in ("transfer", "dts"))
        self._past = defaultdict(list)
        manager = google.add_manager(1234567890)
        self.boots = google.add_account(1112223333, manager=manager, name="Alpine Boots", time_zone="America/New_York")
        self.bikes = google.add_account(
            4445556666, manager=manager, name="Bikes", currency="NZD", time_zone="Pacific/Auckland"
        )
        self.accounts = (self.boots, self.bikes)
        seed_account(self.boots, days=17, active=True)
        seed_account(self.bikes, days=17, campaigns=4, full=False, active=True, product="bikes")
        self._add_traffic()
        self.edited = {kind: self.boots.all(kind)[-1] for kind in HISTORIES}
        add_tagged_pages(self.boots)
        add_search_terms(self.bikes)

        histories = config_of(google, manager, *(name for name in streams if BUILT_IN[name].history_of))
        warehouse.sync(google, histories)
        self._change_settings()
        add_negative_keywords(self.bikes, manager)
        google.clock.set(SECOND_SYNC)
        warehouse.sync(google, histories)
        self._change_more()
        google.clock.set(LAST_SYNC)
        keys = [{"customer_id": str(self.boots.id), "client_key": "boots"}]
        settings = {"start_date": str(FIRST_DAY), "custom_queries": CUSTOM_QUERIES, "client_keys": keys}
        warehouse.sync(google, config_of(google, manager, *streams, **settings))
        self._build(folder, selection)

    def held(self, account, entity, day, field):
        """Give what a field was when the account's day ended."""
        end = datetime.combine(day + timedelta(1), time(), account.zone)
        return next((old for at, old in self._past[entity, field] if at >= end), entity.get(field))

    def _edit(self, account, entity, **fields):
        for name in fields:
            self._past[entity, name].append((self.google.clock.now(), entity.get(name)))
        account.edit(entity, **fields)

    def _add_traffic(self):
        boots, bikes, day = self.boots, self.bikes, date(2026, 9, 5)
        ad, (broad, phrase, *_) = boots.first("ad_group_ad"), boots.all("ad_group_criterion")
        for on, term, age, conversions in (
            (broad, "free boots", 0, 0),
            (broad, "free boots", 1, 0),
            (phrase, "free boots", 0, 0),
            (ad, "free boots", 0, 0),
            (broad, "free boots", 10, 0),
            (broad, "free boots", 11, 1),  # 25 August: one day too old to count
            (broad, "boot sale", 0, 0),
            (phrase, "boot sale", 2, 0.25),
            (boots.first("asset_group"), "boot repair", 0, 0),
        ):
            figures = {"impressions": 50, "clicks": 5, "cost_micros": 3_000_001, "conversions": conversions}
            boots.add_fact(
                day - timedelta(age), on, *([ad] if on in (broad, phrase) else []), search_term=term, **figures
            )
        boots.create("ad_group_ad", boots.first("ad_group"), ad={"final_urls": TWO_URLS}, silently=True)
        boots.add_fact(day, ad, search_term="boots picture", impressions=9)
        boots.add_fact(day, ad, segments={"ad_network_type": "CONTENT"}, impressions=90, clicks=40, cost_micros=10**6)
        for number, url in enumerate(PAGES, 1):
            page = bikes.create("ad_group_ad", bikes.first("ad_group"), ad={"final_urls": [url]}, silently=True)
            bikes.add_fact(day, page, impressions=20, clicks=number, cost_micros=number * 1_000_001)

    def _change_settings(self):
        boots, bikes = self.accounts
        self.google.clock.set(EDITED)
        for kind, (field, value) in EDITS.items():
            self._edit(boots, self.edited[kind], **{field: value})
        for account in self.accounts:
            self._edit(account, account.first("campaign_budget"), amount_micros=500_000_000)
        self._edit(boots, boots.first("bidding_strategy"), target_cpa={"target_cpa_micros": 21_500_000})
        _, performance_max, video, _ = bikes.all("campaign")
        self._edit(bikes, video, status="PAUSED")
        self._edit(bikes, performance_max, bidding_strategy_type="MAXIMIZE_CONVERSION_VALUE")

    def _change_more(self):
        boots, bikes = self.accounts
        search, performance_max, video, shopping = bikes.all("campaign")
        self.google.clock.set(datetime(2026, 9, 18, tzinfo=bikes.zone).astimezone(UTC))  # the stroke of midnight
        self._edit(bikes, bikes.first("campaign_budget"), amount_micros=50_000_000)  # back to what it was
        self._edit(bikes, performance_max, maximize_conversion_value={"target_roas": 4.25})
        self._edit(bikes, search, maximize_conversions={"target_cpa_micros": 12_000_000})
        self._edit(bikes, shopping, campaign_budget=video.links["campaign_budget"])
        self._edit(boots, boots.all("campaign")[2], status="REMOVED")
        boots.edit(boots.first("campaign"), optimization_score=0.5)

    def _build(self, folder, selection):
        rates = ", ".join(f"('{day}', 'NZD', {rate_on(day)})" for day in days_of(self.bikes))
        self.warehouse.query(f"{OTHER_TABLES} insert into rates values {rates}")
        self.warehouse.query(old_tables(self.old_fivetran, self.boots))
        self.warehouse.query(old_views(self.old_transfer, self.boots))
        models = {
            name.lower(): f"{{{{ source_google_ads.custom_report_view('{name}') }}}}"
            for name in ("ByWeek", "Budgets", "pasted", "Unsynced")
        }
        kind = self.warehouse.target["type"]
        if kind == "postgres":
            follow_recipe(self.warehouse, self.boots)
        install(
            self.warehouse,
            folder / f"september_{kind}",
            models,
            MODEL_SETTINGS if kind == "postgres" else self.warehouse.model_settings,
        )
        self.warehouse.settings = {
            "google_ads_as_of": LAST_SYNC.isoformat(),
            "google_ads_fivetran_views_schema": "fivetran",
            "google_ads_old_fivetran_schema": self.old_fivetran,
            "google_ads_transfer_views_schema": "transfer",
            "google_ads_transfer_id": TRANSFER_ID,
            "google_ads_old_transfer_schema": self.old_transfer,
        }
        self.built = self.warehouse.succeed("build", *selection)
