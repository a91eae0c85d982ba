"""The values that follow a parent's edit. The change feeds list only the parent."""

from collections.abc import Iterator

from dev.sandbox import protos
from dev.sandbox.entities import Entity
from dev.sandbox.protos import Json

_BELOW = {"campaign": ("ad_group", "asset_group"), "ad_group": ("ad_group_ad", "ad_group_criterion")}
# An ad group's target, and the campaign's strategies that may have one too.
_TARGETS = {
    "target_cpa_micros": ("target_cpa", "maximize_conversions"),
    "target_roas": ("target_roas", "maximize_conversion_value"),
}


def hand_down(entity: Entity, changes: Json) -> None:
    """Work out again, for an edited entity and all below it, the values that these changes bear on."""
    if entity.kind == "campaign_criterion" and "bid_modifier" in changes:
        for modifier in _modifiers_that_follow(entity):
            modifier.fields = modifier.fields | {"bid_modifier": changes["bid_modifier"]}
    for each in _family(entity):
        values: Json = {}
        group, campaign = each.related("ad_group"), each.related("campaign")
        if group and "cpc_bid_micros" in changes and each.kind in ("ad_group", "ad_group_criterion"):
            values["effective_cpc_bid_micros"] = each.get("cpc_bid_micros") or group.get("cpc_bid_micros")
        for target, strategies in _TARGETS.items():
            if campaign and each is group and changes.keys() & {target, *strategies}:
                targets = (each.get(target), *(campaign.get(f"{name}.{target}") for name in strategies))
                values[f"effective_{target}"] = next(filter(None, targets), None)
        if "status" in changes and (each is not entity or each.kind in _BELOW):
            values["primary_status"] = _primary_status(each, filter(None, (each, group, campaign)))
        each.fields = each.fields | values


def _modifiers_that_follow(criterion: Entity) -> Iterator[Entity]:
    """The ad groups' rows for a campaign's device, where they have no adjustment of their own."""
    for relative in _family(criterion.links["campaign"]):
        for modifier in relative.owned("ad_group_bid_modifier"):
            is_same_device = modifier.get("device.type") == criterion.get("device.type")
            if is_same_device and modifier.get("bid_modifier_source") == "CAMPAIGN":
                yield modifier


def _family(entity: Entity) -> Iterator[Entity]:
    yield entity
    for (kind, _), children in entity.children.items():
        for child in children if kind in _BELOW.get(entity.kind, ()) else ():
            yield from _family(child)


def _primary_status(entity: Entity, line: Iterator[Entity]) -> str:
    statuses = {each.get("status") for each in line}
    known = protos.field(f"{entity.kind}.primary_status").enum
    return next((each for each in ("REMOVED", "PAUSED") if each in statuses and each in known), "ELIGIBLE")
