"""What a `full` account's campaigns target besides keywords and people: topics, placements, places and products."""

from functools import partial

from dev.sandbox.account import Account
from dev.sandbox.entities import Entity

# The two sides of a product tree: one brand, and everything else.
BRANDS = ({"product_brand": {"value": "House brand"}}, {"product_brand": {}})
_TOPICS = {18: ["Shopping"], 68: ["Shopping", "Apparel"]}


def seed_targets(account: Account, campaigns: list[Entity], product: str) -> None:
    for campaign in campaigns:
        match campaign.get("advertising_channel_type"):
            case "SEARCH":
                account.create("campaign_bid_modifier", campaign, silently=True)
            case "PERFORMANCE_MAX":
                _signals(account, campaign.owned("asset_group")[0], product)
            case "SHOPPING":
                _product_tree(account, campaign.owned("ad_group", "SHOPPING_PRODUCT_ADS")[0])
            case "DISPLAY":
                _locations(account, campaign)
                _topics_and_placements(account, campaign.owned("ad_group", "DISPLAY_STANDARD")[0])


def _signals(account: Account, group: Entity, product: str) -> None:
    add = partial(account.create, "asset_group_signal", group, silently=True)
    add(audience={"audience": account.first("audience").resource_name})
    add(search_theme={"text": f"handmade {product}"}, approval_status="APPROVED")


def _product_tree(account: Account, group: Entity) -> None:
    add = partial(account.create, "ad_group_criterion", group, silently=True, type="LISTING_GROUP")
    root = add(listing_group={"type": "SUBDIVISION"})
    for case in BRANDS:
        place = {"parent_ad_group_criterion": root.resource_name, "case_value": case, "path": {"dimensions": [case]}}
        add(listing_group={"type": "UNIT", **place}, cpc_bid_micros=600_000)


def _locations(account: Account, campaign: Entity) -> None:
    add = partial(account.create, "campaign_criterion", campaign, silently=True)
    # A location's criterion has the id of its place, and so the same id in every campaign.
    add(criterion_id=2124, display_name="Canada", location={"geo_target_constant": "geoTargetConstants/2124"})
    add(criterion_id=20121, negative=True, location={"geo_target_constant": "geoTargetConstants/20121"})
    centre = {"latitude_in_micro_degrees": 40_712_800, "longitude_in_micro_degrees": -74_006_000}
    address = {"city_name": "New York", "country_code": "US"}
    add(type="PROXIMITY", proximity={"radius": 12.5, "radius_units": "MILES", "geo_point": centre, "address": address})


def _topics_and_placements(account: Account, group: Entity) -> None:
    add = partial(account.create, "ad_group_criterion", group, silently=True)
    for id, path in _TOPICS.items():
        add(type="TOPIC", topic={"topic_constant": f"topicConstants/{id}", "path": path})
    add(type="PLACEMENT", display_name="news.example", placement={"url": "news.example"})
    add(type="MOBILE_APPLICATION", mobile_application={"app_id": "2-example.trails", "name": "Trails | Maps"})
    add(type="YOUTUBE_CHANNEL", youtube_channel={"channel_id": "UCexample"})
