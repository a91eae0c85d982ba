"""Believable accounts: one, a whole agency, or a very large report."""

import itertools
import random
from datetime import date, timedelta
from typing import Any

from dev.sandbox.account import Account
from dev.sandbox.dates import DAY
from dev.sandbox.entities import Entity
from dev.sandbox.facts import Line, Traffic
from dev.sandbox.resources import LOG_TIMES
from dev.sandbox.seed_extras import seed_extras
from dev.sandbox.world import World

_CLIENTS = (
    (2345678901, "Harbour Outfitters", "America/New_York", "USD", "boots"),
    (3456789012, "Kaffeerösterei Nordlicht", "Europe/Berlin", "EUR", "espresso"),
    (4567890123, "Fernleaf Cycles", "Pacific/Auckland", "NZD", "bikes"),
    (5678901234, "Sunset Garden Supply", "America/Los_Angeles", "USD", "planters"),
)


def seed_agency(google: World, *, days: int = 730, active: bool = True) -> Account:
    """Add a manager with two clients and a sub-manager with two more. Returns the manager."""
    manager = google.add_manager(1234567890, name="Lighthouse Media")
    pacific = google.add_manager(1234567891, parent=manager, name="Lighthouse Media Pacific")
    for n, (id, name, zone, currency, product) in enumerate(_CLIENTS):
        parent = manager if n < 2 else pacific
        account = google.add_account(id, manager=parent, name=name, time_zone=zone, currency=currency)
        seed_account(account, days=days, campaigns=(5, 2, 3, 2)[n], seed=n, active=active, product=product)
    return manager


def seed_account(
    account: Account,
    *,
    days: int = 30,
    campaigns: int | None = None,
    full: bool = True,
    seed: int = 0,
    active: bool = False,
    intraday: bool = False,
    product: str = "boots",
) -> Account:
    """Add campaigns with traffic on the last `days` days, today included.

    They are Search, Performance Max, Video, Shopping and Display in turn: five if `full`, otherwise one.
    `full` also adds rows of every other resource. An `active` account goes on as the clock moves.
    """
    seeder = _Seeder(account, seed, product, full)
    builders = (seeder.search, seeder.performance_max, seeder.video, seeder.shopping, seeder.display)
    for build in itertools.islice(itertools.cycle(builders), (5 if full else 1) if campaigns is None else campaigns):
        build()
    if full:
        seeder.everything_else()
        seed_extras(account, seeder.lines, product)
    _run(account, seeder.lines, days, active, intraday)
    return account


def seed_bulk(
    account: Account, *, keywords: int = 0, search_terms: int = 0, days: int = 31, active: bool = False
) -> Account:
    """Add a Search campaign with this many rows a day in keyword_view and in search_term_view."""
    seeder = _Seeder(account, len(account.ledger.traffic) + 1000, "boots", full=False)
    campaign = seeder.campaign("Long tail", "SEARCH")
    places: list[tuple[Entity, Entity | None]] = []
    for n in range(max(keywords, 1)):
        if n % 500 == 0:
            ad = seeder.add("ad_group_ad", seeder.add("ad_group", campaign))
        places.append((ad, seeder.keyword(ad, f"boots model {n}") if keywords else None))
    for n in range(max(keywords, search_terms)):
        ad, keyword = places[n % len(places)]
        seeder.line(ad, keyword=keyword, search_term=f"buy boots model {n}" if n < search_terms else None)
    _run(account, seeder.lines, days, active, intraday=False)
    return account


def seed_irregular(account: Account, *, campaigns: int, ad_groups: int, ads: int, days: int) -> Account:
    """Add entities with scattered ids of real length. Each ad group runs on each device on about half of the days."""
    seeder, dice = _Seeder(account, 2000, "boots", full=False), random.Random(account.id)
    parents = [seeder.campaign("Search", "SEARCH", id=dice.randrange(10**10, 3 * 10**10)) for _ in range(campaigns)]
    groups = [
        seeder.add("ad_group", parents[n % campaigns], id=dice.randrange(10**11, 2 * 10**11)) for n in range(ad_groups)
    ]
    for n in range(ads):
        ad = seeder.add("ad_group_ad", groups[n % ad_groups], ad={"id": dice.randrange(6 * 10**11, 8 * 10**11)})
        seeder.line(ad, ("MOBILE", "DESKTOP")[n // ad_groups % 2], is_sporadic=True)
    for ad in (group.children["ad_group_ad", None][0] for group in groups):
        seeder.line(ad, "TABLET", is_sporadic=True)
    _run(account, seeder.lines, days, active=True, intraday=False)
    return account


def _run(account: Account, lines: list[Line], days: int, active: bool, intraday: bool) -> None:
    today = account.today()
    account.ledger.traffic.append(Traffic(lines, today - (days - 1) * DAY, date.max if active else today, intraday))


class _Seeder:
    """Builds one account's campaigns and their lines."""

    def __init__(self, account: Account, seed: int, product: str, full: bool) -> None:
        self.account = account
        self.seed = seed
        self.product = product
        self.full = full
        self.lines: list[Line] = []
        self.purchase = self.add("conversion_action", name="Purchase")
        self.budget = self.add("campaign_budget", name="Shared budget", explicitly_shared=True)
        self.campaigns = 0

    def add(self, kind: str, *parents: Entity, **fields: Any) -> Entity:
        return self.account.create(kind, *parents, silently=True, **fields)

    def line(self, on: Entity, device: str = "MOBILE", size: int = 100, **details: Any) -> None:
        salt = hash((self.account.id, self.seed, len(self.lines))) % 2**40
        details = {"action": self.purchase, "impressions": size * (8 + salt % 9) // 10, **details}
        details["segments"] = {"device": device, **details.get("segments", {})}
        campaign = on.related("campaign")
        assert campaign
        group, ad, assets = map(on.related, ("ad_group", "ad_group_ad", "asset_group"))
        self.lines.append(Line(campaign, group, ad, asset_group=assets, salt=salt, **details))

    def campaign(self, name: str, channel: str, **fields: Any) -> Entity:
        self.campaigns += 1
        name = f"{name} | {self.product.title()}" + (f" {self.campaigns}" if self.campaigns > 5 else "")
        shared = channel in ("SEARCH", "SHOPPING")
        budget = self.budget if shared else self.add("campaign_budget", name=name, amount_micros=30_000_000)
        return self.add("campaign", budget, name=name, advertising_channel_type=channel, **fields)

    def keyword(self, under: Entity, text: str, match_type: str = "PHRASE") -> Entity:
        return self.add(
            "ad_group_criterion",
            under.links["ad_group"],
            keyword={"text": text, "match_type": match_type},
            quality_info={"quality_score": 7},
            effective_cpc_bid_micros=1_200_000,
        )

    def search(self) -> None:
        product = self.product
        campaign = self.campaign(
            "Search",
            "SEARCH",
            network_settings={"target_google_search": True, "target_content_network": False},
            url_custom_parameters=[{"key": "season", "value": "winter"}],
            optimization_score=0.875,
        )
        self.add("campaign_criterion", campaign, location={"geo_target_constant": "geoTargetConstants/2840"})
        creative = {
            "final_urls": [f"https://shop.example/{product}", f"https://shop.example/{product}/sale"],
            "responsive_search_ad": {
                "headlines": [{"text": product.title(), "pinned_field": "HEADLINE_1"}, {"text": "Free returns"}],
                "descriptions": [{"text": 'Rated "excellent" — order today.'}],
                "path1": product,
            },
        }
        ad = self.add("ad_group_ad", self.add("ad_group", campaign, name="Best sellers"), ad=creative)
        term = f"{product} near me"
        self.line(ad, keyword=self.keyword(ad, product, "BROAD"), search_term=term, missed_impressions=150)
        keyword = self.keyword(ad, f"{product} online")
        self.line(ad, "DESKTOP", keyword=keyword, search_term=term)
        self.line(ad, size=60, missed_impressions=250)  # matched with no keyword
        if not self.full:
            return
        twin = self.add("ad_group_ad", self.add("ad_group", campaign, name="Sale"), ad=creative | {"id": ad.id})
        self.line(twin, keyword=self.keyword(twin, f"cheap {product}", "EXACT"), search_term=f"sale | {product}")
        signup = self.add(
            "conversion_action",
            name=f"Sign-up | Newsletter {self.campaigns}",
            category="SIGNUP",
            include_in_conversions_metric=False,
            primary_for_goal=False,
            click_through_lookback_window_days=90,
        )
        self.line(ad, "DESKTOP", size=0, keyword=keyword, search_term=term, action=signup)
        self.add("ad_group", campaign, name="Last winter", status="PAUSED")
        self.add("ad_group_ad", ad.links["ad_group"], status="REMOVED")

    def performance_max(self) -> None:
        campaign = self.campaign("Performance Max", "PERFORMANCE_MAX", maximize_conversion_value={"target_roas": 3.5})
        group = self.add("asset_group", campaign, final_urls=["https://shop.example/"], ad_strength="GOOD")
        self.add("asset_group_asset", group, self.add("asset", type="TEXT", text_asset={"text": "Shop the range"}))
        self.line(group, size=220, search_term=f"best {self.product}", segments=self._product(1, "House brand"))
        self.line(group, "DESKTOP", size=120)

    def video(self) -> None:
        group = self.add("ad_group", self.campaign("Video", "VIDEO", target_cpv={}), type="VIDEO_RESPONSIVE")
        self.line(self.add("ad_group_ad", group, ad={"type": "VIDEO_RESPONSIVE_AD", "name": "Brand film"}))

    def shopping(self) -> None:
        campaign = self.campaign("Shopping", "SHOPPING", shopping_setting={"merchant_id": 5550100})
        group = self.add("ad_group", campaign, type="SHOPPING_PRODUCT_ADS")
        ad = self.add("ad_group_ad", group, ad={"type": "SHOPPING_PRODUCT_AD", "final_urls": []})
        self.line(ad, size=80, missed_impressions=100, segments=self._product(1, "House brand"))
        self.line(ad, size=60, missed_impressions=300, segments=self._product(2, None))

    def display(self) -> None:
        campaign = self.campaign("Display", "DISPLAY", end_date_time="2037-12-30 23:59:59")
        group = self.add("ad_group", campaign, type="DISPLAY_STANDARD")
        ad = self.add("ad_group_ad", group, ad={"type": "RESPONSIVE_DISPLAY_AD"})
        self.line(ad, "TABLET", keyword=self.keyword(ad, f"{self.product} reviews", "BROAD"))

    def _product(self, number: int, brand: str | None) -> dict[str, Any]:
        title = f"{self.product.title()} | Model {number}"
        return {"product_item_id": f"sku|{number}", "product_title": title, "product_brand": brand}

    def everything_else(self) -> None:
        account, add = self.account, self.add
        campaign, group = account.first("campaign"), account.first("ad_group")
        visitors = add("user_list", name="All visitors", membership_life_span=30)
        listed = {"type": "USER_LIST", "user_list": {"user_list": visitors.resource_name}}
        add("campaign_criterion", campaign, visitors, **listed)
        add("ad_group_criterion", group, visitors, **listed)
        for age in ("AGE_RANGE_25_34", "AGE_RANGE_UNDETERMINED"):
            add("ad_group_criterion", group, type="AGE_RANGE", age_range={"type": age})
        for gender in ("FEMALE", "MALE"):
            add("ad_group_criterion", group, type="GENDER", gender={"type": gender})
        add("ad_group_bid_modifier", group)

        negatives = add("shared_set", name="Negative keywords", member_count=1, reference_count=1)
        add("shared_criterion", negatives, keyword={"text": "free"})
        add("campaign_shared_set", campaign, negatives)
        add("customer_negative_criterion", type="PLACEMENT", placement={"url": "games.example"})

        link = {"link_text": "Sale", "start_date": "2026-01-05"}
        sitelink = add("asset", sitelink_asset=link, final_urls=["https://shop.example/sale"])
        add("customer_asset", sitelink)
        add("campaign_asset", campaign, sitelink)
        add("ad_group_asset", group, sitelink)
        add("campaign_asset_set", campaign, add("asset_set", name="Page feed"))

        label = add("label", name="Always on", text_label={"background_color": "#2E7D32"})
        for kind in ("campaign", "ad_group", "ad_group_ad", "ad_group_criterion"):
            add(f"{kind}_label", account.first(kind), label)
            account.edit(account.first(kind), silently=True, labels=[label.resource_name])

        strategy = add("bidding_strategy", name="Portfolio CPA", target_cpa={"target_cpa_micros": 18_000_000})
        account.edit(campaign, silently=True, bidding_strategy=strategy, bidding_strategy_type="TARGET_CPA")
        add("combined_audience", name="Returning shoppers", description="Visitors who are in the market")
        add("audience", name="Adults", dimensions=[{"age": {"age_ranges": [{"min_age": 25, "max_age": 54}]}}])
        add("account_budget", name="Yearly order", approved_spending_limit_micros=90_000_000_000)

        now = account.clock.now()
        for kind, hours in itertools.product(LOG_TIMES, (200, 50)):
            account.add_log(kind, at=now - timedelta(hours=hours))
        missed = {"call_status": "MISSED", "call_duration_seconds": 0, "caller_area_code": None}
        account.add_log("call_view", at=now - timedelta(hours=27), **missed)
        account.edit(self.budget, at=now - timedelta(days=6, microseconds=250_417), amount_micros=60_000_000)
        account.edit(group, at=now - timedelta(days=2, microseconds=81_002), cpc_bid_micros=1_350_000)
