"""Which rows of each reporting resource a line's traffic belongs to."""

import base64
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from dev.sandbox.account import Account
from dev.sandbox.entities import Entity
from dev.sandbox.facts import Fact, Line
from dev.sandbox.places import country
from dev.sandbox.resources import resource_name

# Each row of these counts the whole of a line; any other resource divides it among its rows.
OVERLAPPING = {
    "customer_asset",
    "campaign_asset",
    "ad_group_asset",
    "asset_group_asset",
    "ad_group_ad_asset_view",
    "final_url_expansion_asset_view",
    "asset_group_product_group_view",
    "product_group_view",
}

# Views with one row for each criterion of some types.
_CRITERION_VIEWS = {
    "keyword_view": ("ad_group", ("KEYWORD",)),
    "display_keyword_view": ("ad_group", ("KEYWORD",)),
    "age_range_view": ("ad_group", ("AGE_RANGE",)),
    "gender_view": ("ad_group", ("GENDER",)),
    "ad_group_audience_view": ("ad_group", ("USER_LIST",)),
    "campaign_audience_view": ("campaign", ("USER_LIST",)),
    "topic_view": ("ad_group", ("TOPIC",)),
    "managed_placement_view": (
        "ad_group",
        ("PLACEMENT", "MOBILE_APPLICATION", "MOBILE_APP_CATEGORY", "YOUTUBE_CHANNEL", "YOUTUBE_VIDEO"),
    ),
    "location_view": ("campaign", ("LOCATION", "PROXIMITY")),
    "product_group_view": ("ad_group", ("LISTING_GROUP",)),
}

# The last two have no placement, and so the same resource name.
_PLACEMENTS = (
    ("news.example", "News | Front page", "WEBSITE"),
    ("recipes.example", None, "WEBSITE"),
    (None, "Video no longer available", "YOUTUBE_VIDEO"),
    (None, "Video no longer available", "YOUTUBE_CHANNEL"),
)

Source = Callable[[Account, Line], list[Entity]]


def rows_of(account: Account, kind: str, line: Line) -> list[Entity]:
    if kind in _CRITERION_VIEWS:
        return _criterion_rows(account, kind, _credited_criteria(kind, line))
    if kind in _SOURCES:
        return [row for row in _SOURCES[kind](account, line) if not row.gone]
    found = on_line(line, kind)
    return [found] if found and not found.gone else []


def standing_rows(account: Account, kind: str) -> list[Entity]:
    """The rows that exist with or without traffic."""
    if kind in _CRITERION_VIEWS:
        level, types = _CRITERION_VIEWS[kind]
        criteria = [c for c in account.all(f"{level}_criterion") if c.fields.get("type") in types]
        return _criterion_rows(account, kind, criteria)
    now = account.clock.now()
    return [row for row in account.all(kind) if row.visible_from is None or row.visible_from <= now]


def needs_traffic(kind: str) -> bool:
    """Whether the resource's rows come from facts alone."""
    return kind == "click_view" or (kind in _SOURCES and kind not in OVERLAPPING and kind != "customer")


def on_line(line: Line, kind: str) -> Entity | None:
    own = {
        "ad_group": line.ad_group,
        "ad_group_ad": line.ad,
        "asset_group": line.asset_group,
        "conversion_action": line.action,
    }
    return own[kind] if kind in own else line.campaign.related(kind)


def clicks(account: Account, fact: Fact) -> Iterator[Entity]:
    """A click_view row for each click. The first of a line's day has no gclid."""
    line = fact.line
    ad = line.ad and line.ad.resource_name
    fields = {
        "ad_group_ad": ad,
        "keyword": line.keyword and line.keyword.resource_name,
        "keyword_info": line.keyword and line.keyword.get("keyword"),
        "location_of_presence": {"country": f"geoTargetConstants/{country(line)}"},
        "page_number": 1,
    }
    if fact.clicks:
        yield _row(account, "click_view", f"{fact.day}~", twin=ad, ad_group_ad=ad)
    for number in range(1, fact.clicks):
        gclid = "Cj0K" + _base64(f"{line.salt}.{fact.day:%j}.{number}")
        yield _row(account, "click_view", f"{fact.day}~{gclid}", gclid=gclid, **fields)


def _row(account: Account, kind: str, tail: str, *parents: Entity, twin: Any = None, **fields: Any) -> Entity:
    return Entity(kind, resource_name(account.id, kind, tail), fields, {p.kind: p for p in parents}, twin=twin)


def _base64(text: str) -> str:
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def _owned(parent: Entity | None, kind: str, type: str | None = None) -> list[Entity]:
    return parent.owned(kind, type) if parent else []


def _credited_criteria(kind: str, line: Line) -> list[Entity]:
    """The criteria of a view that have a part in a line's traffic. An exclusion never has."""
    level, types = _CRITERION_VIEWS[kind]
    if types == ("KEYWORD",):
        return [line.keyword] if line.keyword else []
    criteria = [c for type in types for c in _owned(getattr(line, level), f"{level}_criterion", type)]
    if kind == "product_group_view":
        criteria = _listing_groups(criteria, line)
    return [criterion for criterion in criteria if not criterion.get("negative")]


def _listing_groups(tree: list[Entity], line: Line) -> list[Entity]:
    """The unit that holds the line's product, by its brand or as everything else, and the groups above it."""
    units = [node for node in tree if node.get("listing_group.type") == "UNIT"]
    by_brand = {unit.get("listing_group.case_value.product_brand.value"): unit for unit in units}
    by_name = {node.resource_name: node for node in tree}
    node = by_brand.get(line.segments.get("product_brand"), by_brand.get(None))
    branch = []
    while node:
        branch.append(node)
        node = by_name.get(node.get("listing_group.parent_ad_group_criterion"))
    return branch


def _criterion_rows(account: Account, kind: str, criteria: list[Entity]) -> list[Entity]:
    def belongs(criterion: Entity) -> bool:
        campaign = criterion.related("campaign")
        on_display = campaign is not None and campaign.get("advertising_channel_type") == "DISPLAY"
        return not kind.endswith("keyword_view") or on_display == (kind == "display_keyword_view")

    return [_row(account, kind, c.tail, c) for c in criteria if not c.gone and belongs(c)]


def _geographic(account: Account, line: Line) -> list[Entity]:
    id = country(line)
    return [
        _row(account, "geographic_view", f"{id}~{type}", country_criterion_id=id, location_type=type)
        for type in ("LOCATION_OF_PRESENCE", "AREA_OF_INTEREST")
    ]


def _user_location(account: Account, line: Line) -> list[Entity]:
    id, kind = country(line), "user_location_view"
    return [
        _row(account, kind, f"{id}~{str(on).lower()}", country_criterion_id=id, targeting_location=on)
        for on in (True, False)
    ]


def _landing_page(kind: str, field: str, suffix: str) -> Source:
    def source(account: Account, line: Line) -> list[Entity]:
        urls = line.ad.get("ad.final_urls") if line.ad else line.asset_group and line.asset_group.get("final_urls")
        url = (urls or ["https://shop.example/"])[0] + suffix
        return [_row(account, kind, str(zlib.crc32(url.encode())), **{field: url})]

    return source


def _shopping(account: Account, line: Line) -> list[Entity]:
    sells = line.channel == "SHOPPING" or "product_item_id" in line.segments
    return [_row(account, "shopping_performance_view", "")] if sells else []


def _product_groups(account: Account, line: Line) -> list[Entity]:
    """The unit that holds the line's product, by its brand or as everything else, and the groups above it."""
    if "product_item_id" not in line.segments:
        return []
    units = _owned(line.asset_group, "asset_group_listing_group_filter", "UNIT_INCLUDED")
    by_brand = {unit.get("case_value.product_brand.value"): unit for unit in units}
    group, rows = by_brand.get(line.segments.get("product_brand"), by_brand.get(None)), []
    while group:
        rows += group.owned("asset_group_product_group_view")
        group = group.links.get(group.kind)
    return rows


def _search_term(account: Account, line: Line) -> list[Entity]:
    if not line.search_term or not line.ad_group:
        return []
    tail = f"{line.campaign.tail}~{line.ad_group.tail}~{_base64(line.search_term)}"
    fields = {"search_term": line.search_term, "ad_group": line.ad_group.resource_name, "status": "NONE"}
    return [_row(account, "search_term_view", tail, line.ad_group, **fields)]


def _campaign_search_term(account: Account, line: Line) -> list[Entity]:
    if not line.search_term:
        return []
    tail = f"{line.campaign.tail}~{_base64(line.search_term)}"
    fields = {"search_term": line.search_term, "campaign": line.campaign.resource_name}
    return [_row(account, "campaign_search_term_view", tail, line.campaign, **fields)]


def _insight(kind: str) -> Source:
    def source(account: Account, line: Line) -> list[Entity]:
        # Searches that are too rare to be named go under id 0, with an empty label.
        rare = line.untidy and line.channel in ("SEARCH", "SHOPPING", "PERFORMANCE_MAX")
        if not (line.search_term or rare):
            return []
        label = (line.search_term or "").split(" ")[0]
        id, campaign = zlib.crc32(label.encode()), line.campaign
        if kind == "customer_search_term_insight":
            return [_row(account, kind, str(id), id=id, category_label=label)]
        fields = {"id": id, "category_label": label, "campaign_id": campaign.id}
        return [_row(account, kind, f"{campaign.id}~{id}", campaign, **fields)]

    return source


def _placement(kind: str, *channels: str, page: str = "") -> Source:
    def source(account: Account, line: Line) -> list[Entity]:
        if line.channel not in channels or not (line.ad_group or line.channel == "PERFORMANCE_MAX"):
            return []
        parents = [line.ad_group] if line.ad_group else []
        rows = []
        for site, title, type in _PLACEMENTS if line.untidy else _PLACEMENTS[:2]:
            url = site and site + page
            fields = {"placement": url, "display_name": title, "target_url": url, "placement_type": type}
            if page:
                fields["group_placement_target_url"] = site
            tail = "~".join([*(parent.tail for parent in parents), _base64(url or "")])
            rows.append(_row(account, kind, tail, *parents, twin=type, **fields))
        return rows

    return source


def _video(account: Account, line: Line) -> list[Entity]:
    id = _base64(line.campaign.tail)[-11:]
    fields = {"id": id, "title": "Brand film", "duration_millis": 30_000, "channel_id": "UCexample"}
    return [_row(account, "video", id, **fields)] if line.channel == "VIDEO" else []


_SOURCES: dict[str, Source] = {
    "customer": lambda account, line: [account.customer],
    "customer_asset": lambda account, line: account.all("customer_asset"),
    "campaign_asset": lambda account, line: line.campaign.owned("campaign_asset"),
    "ad_group_asset": lambda account, line: _owned(line.ad_group, "ad_group_asset"),
    "asset_group_asset": lambda account, line: _owned(line.asset_group, "asset_group_asset"),
    "ad_group_ad_asset_view": lambda account, line: _owned(line.ad, "ad_group_ad_asset_view"),
    "final_url_expansion_asset_view": lambda account, line: _owned(
        line.asset_group or line.ad_group, "final_url_expansion_asset_view"
    ),
    "asset_group_product_group_view": _product_groups,
    "geographic_view": _geographic,
    "user_location_view": _user_location,
    "landing_page_view": _landing_page("landing_page_view", "unexpanded_final_url", ""),
    "expanded_landing_page_view": _landing_page("expanded_landing_page_view", "expanded_final_url", "?s=a|b"),
    "shopping_performance_view": _shopping,
    "search_term_view": _search_term,
    "campaign_search_term_view": _campaign_search_term,
    "customer_search_term_insight": _insight("customer_search_term_insight"),
    "campaign_search_term_insight": _insight("campaign_search_term_insight"),
    "group_placement_view": _placement("group_placement_view", "DISPLAY", "VIDEO"),
    "detail_placement_view": _placement("detail_placement_view", "DISPLAY", "VIDEO", page="/today"),
    "performance_max_placement_view": _placement("performance_max_placement_view", "PERFORMANCE_MAX"),
    "video": _video,
}
