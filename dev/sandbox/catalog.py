"""Field metadata, as googleAdsFields serves it: from a file, or derived from the protos."""

import gzip
import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from dev.sandbox import protos
from dev.sandbox.protos import Field, Json
from dev.sandbox.resources import FEED_TIMES, LOG_TIMES, SEGMENTING

_REPORTING = re.compile(
    r"customer|campaign(_budget|_group|_bid_modifier)?|ad_group(_ad)?|asset_group|(accessible_)?bidding_strategy"
    r"|asset|conversion_action|video|shopping_product|experiment|(?!call_view).*_(view|insight|asset)"
)
_REFERENCE = re.compile(
    r"resource_name|.*labels|base_(campaign|ad_group)|client_customer|parent_geo_target|.*conversion_actions?"
    r"|geo_target_.*|product_(sold_)?(category_level\d|country|language)|campaign_location_target|keyword"
    r"|city|country|metro|most_specific|region"
)
_LISTS = ("selectableWith", "attributeResources", "metrics", "segments")
_USUAL_PARENTS = {"campaign", "ad_group", "ad_group_ad", "ad_group_criterion", "campaign_criterion", "asset"}
_TRAFFIC = {
    f"metrics.{name}"
    for name in ("impressions", "clicks", "cost_micros", "interactions", "ctr", "average_cpc", "average_cpm")
}
_REACH = re.compile(r"metrics\.(unique_users.*|average_impression_frequency_per_user)")
_REACH_SEGMENTS = {f"segments.{name}" for name in ("date", "device", "adjusted_age_range", "adjusted_gender")}
_HOURLY = re.compile(r"customer|campaign(_group)?|ad_group|bidding_strategy|(hotel|travel_activity)_.*")
_INSIGHT_METRICS = (
    "clicks conversions conversions_from_interactions_rate conversions_value ctr impressions search_volume"
)
_ONLY_METRICS = {
    "customer_search_term_insight": _INSIGHT_METRICS,
    "campaign_search_term_insight": _INSIGHT_METRICS,
    "performance_max_placement_view": "impressions",
    "campaign_bid_modifier": "interaction_event_types",
}


class Catalog:
    """GoogleAdsField objects by name."""

    def __init__(self, fields: list[Json], version: str = protos.BASE) -> None:
        self.version = version  # whose protos give the wire form
        self.fields = {field["name"]: field for field in fields}
        self._sets: dict[tuple[str, str], frozenset[str]] = {}

    def listed(self, name: str, attribute: str) -> frozenset[str]:
        """One of a field's lists, such as its `metrics`, for quick look-ups."""
        if (name, attribute) not in self._sets:
            self._sets[name, attribute] = frozenset(self.fields[name].get(attribute, ()))
        return self._sets[name, attribute]


@cache
def load(path: Path | None, version: str = protos.BASE) -> Catalog:
    """A file lists the base version's fields; a later version has those of them that its protos have."""
    if path is None:
        return Catalog(_derive(version), version)
    if version != protos.BASE:
        base = load(path, protos.BASE)
        return Catalog(_less(base, {name for name in base.fields if not protos.has(name, version)}), version)
    data = path.read_bytes()
    return Catalog(json.loads(gzip.decompress(data) if path.suffix == ".gz" else data))


@lru_cache(maxsize=16)
def without(catalog: Catalog, names: frozenset[str]) -> Catalog:
    """The catalog less these fields, and less the fields inside them."""
    if not names:
        return catalog
    inside = tuple(f"{name}." for name in names)
    return Catalog(_less(catalog, {name for name in catalog.fields if f"{name}.".startswith(inside)}), catalog.version)


@lru_cache(maxsize=4)
def one_way(catalog: Catalog) -> Catalog:
    """The catalog with each pair of a segment and a metric listed by only one of the two."""

    def lists(field: Json, other: str) -> bool:
        if {field["category"], catalog.fields.get(other, {}).get("category")} != {"SEGMENT", "METRIC"}:
            return True
        return (len(field["name"]) + len(other)) % 2 == (field["category"] == "METRIC")

    fields = [
        field | {"selectableWith": [other for other in field.get("selectableWith", ()) if lists(field, other)]}
        for field in catalog.fields.values()
    ]
    return Catalog(fields, catalog.version)


def _less(catalog: Catalog, gone: set[str]) -> list[Json]:
    return [
        field | {key: [other for other in field[key] if other not in gone] for key in _LISTS if key in field}
        for name, field in catalog.fields.items()
        if name not in gone
    ]


def _derive(version: str) -> list[Json]:
    """Metadata that errs towards allowing, since the protos do not say what goes with what."""
    resources = dict(protos.row_fields(version))
    metrics = list(_walk("metrics", resources.pop("metrics"), "METRIC"))
    segments = list(_walk("segments", resources.pop("segments"), "SEGMENT"))
    metric_names, segment_names = [m["name"] for m in metrics], [s["name"] for s in segments]
    reporting = [name for name in resources if _REPORTING.fullmatch(name)]

    reach = set(filter(_REACH.fullmatch, metric_names))
    clashes: dict[str, set[str]] = {}
    for segment in segments:
        barred = _TRAFFIC if segment["name"].startswith("segments.conversion_") else set()
        clashes[segment["name"]] = barred if segment["name"] in _REACH_SEGMENTS else barred | reach
        segment["selectableWith"] = reporting + [m for m in metric_names if m not in clashes[segment["name"]]]
    for metric in metrics:
        metric["selectableWith"] = reporting + [s for s in segment_names if metric["name"] not in clashes[s]]

    attributes = {name: list(_walk(name, field, "ATTRIBUTE")) for name, field in resources.items()}
    mentioned = {
        name: {a["name"].rpartition(".")[2] for a in own if a["dataType"] == "RESOURCE_NAME"} & set(resources)
        for name, own in attributes.items()
    }
    fields = metrics + segments
    for name, field in resources.items():
        parents = {"customer"} | mentioned[name]
        if name.endswith("_criterion"):
            parents |= {"user_interest", "user_list"}
        if name.endswith(("_view", "_insight")) or name in LOG_TIMES or name in FEED_TIMES:
            parents |= _USUAL_PARENTS
        for _ in range(3):
            parents = parents.union(*(mentioned[parent] for parent in parents - {"customer"}))
        segmenting = list(SEGMENTING.get(name, ()))
        only = [f"metrics.{metric}" for metric in _ONLY_METRICS.get(name, "").split()]
        splits = segment_names if _HOURLY.fullmatch(name) else [s for s in segment_names if s != "segments.hour"]
        lists = {
            "attributeResources": sorted(parents - {name, *segmenting}),
            "metrics": (only or metric_names) if name in reporting else [],
            "segments": segmenting + (splits if name in reporting else []),
        }
        lists["selectableWith"] = [item for items in lists.values() for item in items]
        flags = dict.fromkeys(("selectable", "filterable", "sortable"), False)
        fields += [_describe(name, field, "RESOURCE") | flags | lists, *attributes[name]]
    return fields


def _walk(prefix: str, parent: Field, category: str) -> Iterator[Json]:
    for field in parent.children.values():
        name = f"{prefix}.{field.name}"
        if category != "SEGMENT" or not field.message:
            yield _describe(name, field, category)
        if not field.repeated and prefix != "change_event":
            yield from _walk(name, field, category)


def _describe(name: str, field: Field, category: str) -> Json:
    data_type = field.type
    if data_type == "STRING":
        if field.name.endswith(("_date", "date_time")) or field.name in ("date", "week", "month", "quarter"):
            data_type = "DATE"
        elif field.name in protos.row_fields() or _REFERENCE.fullmatch(field.name):
            data_type = "RESOURCE_NAME"
    is_name = data_type == "RESOURCE_NAME" and category == "ATTRIBUTE"
    return {
        "resourceName": f"googleAdsFields/{name}",
        "name": name,
        "category": category,
        "dataType": data_type,
        "selectable": True,
        "filterable": data_type != "MESSAGE",
        "sortable": not (data_type == "MESSAGE" or field.repeated or is_name),
        "isRepeated": field.repeated,
        "enumValues": sorted(field.enum),
    }
