"""Conversion goals, which decide what `metrics.conversions` counts."""

from dev.sandbox.entities import Entity


def counts(campaign: Entity, action: Entity) -> bool:
    """A campaign's own goals decide; where it has none for the action, the action's flag does."""
    config = next(iter(campaign.owned("conversion_goal_campaign_config")), None)
    if config is None or config.get("goal_config_level") != "CUSTOMER":
        if config and config.get("custom_conversion_goal"):
            custom = config.links["custom_conversion_goal"]
            if action.resource_name in (custom.get("conversion_actions") or ()):
                return True
        if goal := goal_for(campaign, action):
            return bool(goal.get("biddable"))
    return bool(action.fields.get("include_in_conversions_metric"))


def goal_for(campaign: Entity, action: Entity) -> Entity | None:
    """The campaign's goal with the action's category and origin."""
    goals = campaign.owned("campaign_conversion_goal")
    return next((g for g in goals if all(g.get(key) == action.get(key) for key in ("category", "origin"))), None)
