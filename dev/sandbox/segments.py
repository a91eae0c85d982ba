"""The values that segments take on a line, other than those of the calendar."""

from typing import Any

from dev.sandbox import protos
from dev.sandbox.facts import Line
from dev.sandbox.protos import Json

_NETWORKS = {"DISPLAY": "CONTENT", "VIDEO": "YOUTUBE", "PERFORMANCE_MAX": "MIXED"}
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


def variants(line: Line, names: list[str]) -> list[Json]:
    """The combinations of segment values that the line's traffic is divided among.

    Each segment that the line does not fix adds a combination that differs in that segment alone,
    so a key that leaves any of them out has duplicates.
    """
    if line.keyword is None and any(name.startswith("segments.keyword.") for name in names):
        return []
    choices = {name: _choices(line, name) for name in names}
    usual = {name: values[0] for name, values in choices.items()}
    found = [usual, *(usual | {name: values[1]} for name, values in choices.items() if len(values) > 1)]
    if len(texts := [name for name, values in choices.items() if len(values) > 1 and values[0] in _TEXTS]) > 1:
        found += [usual | dict(zip(texts, pair, strict=False)) for pair in (("a|b", "c"), ("a", "b|c"))]
    return found


def _choices(line: Line, name: str) -> list[Any]:
    short = name.removeprefix("segments.")
    if short in line.segments:
        return [line.segments[short]]
    if short in _FROM_ENTITIES:
        attribute, path = _FROM_ENTITIES[short]
        entity = getattr(line, attribute)
        return [entity and entity.get(path)]
    if short == "ad_network_type":
        return [_NETWORKS[line.channel]] if line.channel in _NETWORKS else ["SEARCH", "SEARCH_PARTNERS"]
    if short == "search_term":
        return [line.search_term]
    if short == "click_type":
        return ["URL_CLICKS", "SITELINKS"]
    if short == "hour":
        return [line.salt % 12, 12 + line.salt % 12]
    if short.startswith("geo_target_"):
        return ["geoTargetConstants/1023191", None if line.salt % 2 else "geoTargetConstants/21167"]
    field = protos.field(name)
    if field.type == "STRING" and not short.endswith("date"):
        return [_TEXTS[(line.salt + step) % len(_TEXTS)] for step in (0, 1)]
    return [field.sample(line.salt % 3 + step) for step in (0, 1)]
