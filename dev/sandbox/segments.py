"""The values that segments take on a line, other than those of the calendar."""

from datetime import date
from typing import Any

from dev.sandbox import places, protos
from dev.sandbox.facts import Line
from dev.sandbox.protos import Json

# Before this day, all of Performance Max is on the network MIXED.
CHANNELS_SINCE = date(2025, 6, 1)
_NETWORKS = {
    "DISPLAY": ["CONTENT"],
    "VIDEO": ["YOUTUBE"],
    "PERFORMANCE_MAX": ["SEARCH", "CONTENT", "YOUTUBE", "DISCOVER"],
}
# How a search term can match a keyword of each type.
_MATCHES = {"EXACT": ["EXACT", "NEAR_EXACT"], "PHRASE": ["PHRASE", "NEAR_PHRASE"], "BROAD": ["BROAD", "NEAR_PHRASE"]}
# Two fields that draw on these can join to the same text: "a|b" + "c" and "a" + "b|c".
_TEXTS = ("a|b", "a", None, "c", "b|c")
_FROM_ENTITIES = {
    "campaign": ("campaign", "resource_name"),
    "ad_group": ("ad_group", "resource_name"),
    "asset_group": ("asset_group", "resource_name"),
    "conversion_action": ("action", "resource_name"),
    "conversion_action_name": ("action", "name"),
    "conversion_action_category": ("action", "category"),
    "keyword.ad_group_criterion": ("keyword", "resource_name"),
    "keyword.info.text": ("keyword", "keyword.text"),
    "keyword.info.match_type": ("keyword", "keyword.match_type"),
}


def variants(line: Line, names: list[str], mixed: bool = False) -> list[Json]:
    """The combinations of segment values that the line's traffic is divided among.

    Each segment that the line does not fix adds a combination that differs in that segment alone,
    so a key that leaves any of them out has duplicates.
    """
    if line.keyword is None and any(name.startswith("segments.keyword.") for name in names):
        return []
    geo = [name for name in names if name.startswith(places.PREFIX)]
    choices = {name: _choices(line, name, mixed) for name in names if name not in geo}
    usual = {name: values[0] for name, values in choices.items()}
    found = [usual, *(usual | {name: value} for name, values in choices.items() for value in values[1:])]
    if len(texts := [name for name, values in choices.items() if len(values) > 1 and values[0] in _TEXTS]) > 1:
        found += [usual | dict(zip(texts, pair, strict=False)) for pair in (("a|b", "c"), ("a", "b|c"))]
    return [values | place for values in found for place in places.places(line, geo)] if geo else found


def _choices(line: Line, name: str, mixed: bool) -> list[Any]:
    short = name.removeprefix("segments.")
    if short in line.segments:
        return [line.segments[short]]
    if short in _FROM_ENTITIES:
        attribute, path = _FROM_ENTITIES[short]
        entity = getattr(line, attribute)
        return [entity and entity.get(path)]
    if short == "ad_network_type":
        if mixed and line.channel == "PERFORMANCE_MAX":
            return ["MIXED"]
        return _NETWORKS.get(line.channel, ["SEARCH", "SEARCH_PARTNERS"])
    if short == "search_term_match_type":
        keywordless = ["PERFORMANCE_MAX" if line.channel == "PERFORMANCE_MAX" else "AI_MAX"]
        return _MATCHES.get(line.keyword and line.keyword.get("keyword.match_type"), keywordless)
    if short == "search_subcategory":
        return [" ".join((line.search_term or "").split()[:2])]
    if short == "search_term":
        return [line.search_term]
    if short == "click_type":
        return ["URL_CLICKS", "SITELINKS"]
    if short == "hour":
        return [line.salt % 12, 12 + line.salt % 12]
    field = protos.field(name)
    if field.type == "STRING" and not short.endswith("date"):
        return [_TEXTS[(line.salt + step) % len(_TEXTS)] for step in (0, 1)]
    return [field.sample(line.salt % 3 + step) for step in (0, 1)]
