"""The rows that only a `full` account has and that move no total: goals, products, assets and odd logs."""

from datetime import timedelta
from functools import partial

from dev.sandbox.account import Account
from dev.sandbox.entities import Entity
from dev.sandbox.facts import Line
from dev.sandbox.seed_targets import BRANDS, seed_targets


def seed_extras(account: Account, lines: list[Line], product: str) -> None:
    campaigns = list(dict.fromkeys(line.campaign for line in lines))
    _goals(account, campaigns, lines)
    _products(account, product)
    _ad_assets(account, lines, product)
    _quality_scores(account, lines)
    _logs(account, campaigns)
    _linked_assets(account, campaigns)
    _product_groups(account, lines)
    if not account.all("customer_label"):
        account.create("customer_label", account.customer, account.first("label"), silently=True)
    seed_targets(account, campaigns, product)
    for line in lines:
        line.untidy = True


def _goals(account: Account, campaigns: list[Entity], lines: list[Line]) -> None:
    add = partial(account.create, silently=True)
    goals = [{"category": "PURCHASE", "biddable": True}, {"category": "SIGNUP", "biddable": False}]
    if not account.all("customer_conversion_goal"):
        for goal in goals:
            add("customer_conversion_goal", **goal)
    purchases = [line.action.resource_name for line in lines[:1] if line.action]
    custom = add("custom_conversion_goal", name="Purchases only", conversion_actions=purchases)
    for campaign in campaigns:
        for goal in goals:
            add("campaign_conversion_goal", campaign, **goal)
        if campaign.get("advertising_channel_type") == "SHOPPING":
            add("conversion_goal_campaign_config", campaign, custom, goal_config_level="CAMPAIGN")
        else:
            add("conversion_goal_campaign_config", campaign, goal_config_level="CUSTOMER")


def _products(account: Account, product: str) -> None:
    if account.all("shopping_product"):
        return
    for number, brand, stock in ((1, "House brand", "IN_STOCK"), (2, None, "IN_STOCK"), (3, None, "OUT_OF_STOCK")):
        account.create(
            "shopping_product",
            silently=True,
            item_id=f"sku|{number}",
            title=f"{product.title()} | Model {number}",
            brand=brand,
            availability=stock,
            status="ELIGIBLE" if stock == "IN_STOCK" else "NOT_ELIGIBLE",
            price_micros=number * 49_000_000,
            currency_code=account.customer.get("currency_code"),
        )


def _ad_assets(account: Account, lines: list[Line], product: str) -> None:
    add = partial(account.create, silently=True)
    headlines = (product.title(), "Free returns", "New season | Out now")
    texts = dict.fromkeys(headlines, "HEADLINE") | dict.fromkeys(("Order today.", "Made to last."), "DESCRIPTION")
    assets = {add("asset", type="TEXT", text_asset={"text": text}): role for text, role in texts.items()}
    for ad in dict.fromkeys(line.ad for line in lines if line.ad and line.channel == "SEARCH"):
        for asset, role in assets.items():
            add("ad_group_ad_asset_view", ad, asset, field_type=role)
    written = add("asset", type="TEXT", source="AUTOMATICALLY_CREATED", text_asset={"text": f"Shop {product}"})
    for line in {line.campaign: line for line in reversed(lines)}.values():
        if line.channel in ("SEARCH", "PERFORMANCE_MAX") and (group := line.asset_group or line.ad_group):
            add("final_url_expansion_asset_view", line.campaign, group, written)


def _linked_assets(account: Account, campaigns: list[Entity]) -> None:
    add = partial(account.create, silently=True)
    callout = add("asset", type="CALLOUT", callout_asset={"callout_text": "Free delivery"})
    parts = {
        "DESCRIPTION": add("asset", type="TEXT", text_asset={"text": "Everything for the season."}),
        "MARKETING_IMAGE": add("asset", type="IMAGE", image_asset={"mime_type": "IMAGE_JPEG"}),
    }
    for campaign in campaigns:
        if campaign.get("advertising_channel_type") in ("SEARCH", "PERFORMANCE_MAX"):
            add("campaign_asset", campaign, callout, field_type="CALLOUT")
        for group in campaign.owned("asset_group"):
            for role, asset in parts.items():
                add("asset_group_asset", group, asset, field_type=role)


def _product_groups(account: Account, lines: list[Line]) -> None:
    add, kind = partial(account.create, silently=True), "asset_group_listing_group_filter"
    for group in dict.fromkeys(line.asset_group for line in lines if line.asset_group):
        root = add(kind, group, type="SUBDIVISION")
        units = [
            add(kind, group, parent_listing_group_filter=root, case_value=case, path={"dimensions": [case]})
            for case in BRANDS
        ]
        for node in (root, *units):
            add("asset_group_product_group_view", group, node)


def _quality_scores(account: Account, lines: list[Line]) -> None:
    now = account.clock.now()
    for keyword in dict.fromkeys(line.keyword for line in lines if line.keyword and line.channel == "SEARCH"):
        for days_ago, score, ctr in ((365, 6, "AVERAGE"), (20, 5, "BELOW_AVERAGE"), (5, 7, "AVERAGE")):
            parts = {"creative_quality_score": "ABOVE_AVERAGE", "post_click_quality_score": "AVERAGE"}
            info = {"quality_score": score, "search_predicted_ctr": ctr, **parts}
            account.edit(keyword, silently=True, at=now - timedelta(days=days_ago), quality_info=info)


def _logs(account: Account, campaigns: list[Entity]) -> None:
    for campaign in campaigns:
        if campaign.get("advertising_channel_type") == "PERFORMANCE_MAX":
            for kind, hours in (("call_view", 120), ("call_view", 30), ("lead_form_submission_data", 75)):
                account.add_log(kind, campaign, at=account.clock.now() - timedelta(hours=hours))
    midnight = account.now().replace(hour=0, minute=0, second=0, microsecond=0)
    account.add_log("local_services_lead", at=midnight - timedelta(days=3, microseconds=379_000))
