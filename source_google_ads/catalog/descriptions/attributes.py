"""Describe an attribute from its GAQL name and its type. Only those that are often misread have a note."""

import re

from source_google_ads.catalog.descriptions.joins import describe_join
from source_google_ads.catalog.descriptions.shape import Shape
from source_google_ads.catalog.descriptions.values import describe_values
from source_google_ads.catalog.gaql.query import resource_of
from source_google_ads.catalog.records.columns import ValueType

# Google's words that people know by another.
_OWNERS = {"customer": "account", "ad_group_ad": "ad", "customer_client": "client account"}
_CAPITALS = re.compile(r"\b(cpa|cpc|cpm|cpv|ctr|roas|url|ip|ai|eu|crm)(?=s?\b)")
_TYPES = {
    ValueType.BOOLEAN: "True or false.",
    ValueType.DATE: "A date.",
    ValueType.INTEGER: "A whole number.",
    ValueType.NUMBER: "A number.",
    ValueType.TEXT: "Text.",
    ValueType.TIME_TEXT: "A date or time, as text. If it has no offset, it is mostly in the account's time zone.",
}
# These are in millionths, but are no money.
_FRACTION_IN_MICROS = re.compile(r".*(_fraction_micros|_rate_micros|percent_cpc_bid_micros|\.percent_off)")
# Money whose currency need not be the account's.
_OWN_CURRENCY = re.compile(
    r"(asset|shopping_product|accessible_bidding_strategy|currency_constant|applied_incentive)\..*"
)
# By the end of a field's name.
_NOTES = {
    "campaign.advertising_channel_type": "This is the campaign's type.",
    "campaign.status": "This is the switch that the advertiser sets, and not whether ads are running.",
    "campaign_budget.amount_micros": (
        "It is what its campaigns together may spend on an average day, and not what they spent. One day may pass it, "
        "and a month is capped at 30.4 times it."
    ),
    "campaign_budget.total_amount_micros": "It is for the campaign's whole run, where the budget is not daily.",
    "customer.currency_code": "All of the account's money is in it, so group by it whenever you sum money.",
    "customer.descriptive_name": "This is the account's name.",
    "customer.time_zone": "The days of the account's reports are in it.",
    ".bid_modifier": "It multiplies the bid: 1.2 is 20% more, and 0 opts out of a device.",
    "target_roas": "It is conversion value over cost: 4 is 400%.",
    ".optimization_score": "It runs from 0 to 1. Never sum it.",
    ".quality_info.quality_score": "It runs from 1 to 10. For past days, use keyword_quality. Never sum it.",
    "_in_micro_degrees": "Divide by 1,000,000 for degrees.",
    ".negative": "True means excluded, not targeted.",
    ".keyword.text": "These are the words that are bid on or excluded, and not what people searched for.",
}
# What a field means, where its name would not say it or would read badly. By the end of the field's name.
_MEANINGS = {
    "_view.search_term": "What people searched for",
    "customer.manager": "Whether this is a manager account, which has clients and no traffic of its own",
    "customer_client.manager": "Whether the listed account is itself a manager account",
    ".test_account": "Whether this is a test account, which shows no real ads",
    ".has_partners_badge": "Whether the account has the Google Partners badge",
    "campaign_budget.has_recommended_budget": "Whether Google recommends another amount for the budget",
    "campaign_budget.explicitly_shared": "Whether the budget was made for campaigns to share, and not for one alone",
    "campaign_budget.reference_count": "How many campaigns use the budget now",
    "conversion_action.primary_for_goal": (
        "Whether this is a primary action, which bidding aims at in the campaigns that have its goal. A secondary one "
        "is only observed, unless a campaign's custom goal lists it"
    ),
    "conversion_action.include_in_conversions_metric": (
        "Whether the action is set to count in conversions, and not only in all conversions. Campaign goals can "
        "overrule it, so see campaign_conversions for what did count"
    ),
}


def describe_attribute(field: str, shape: Shape) -> str:
    sentences = [_name(field), _unit(field, shape) or _kind_of_value(field, shape)]
    sentences += [note for ending, note in _NOTES.items() if field.endswith(ending)]
    if field in shape.changing_attributes:
        is_number = shape.types[field] in (ValueType.INTEGER, ValueType.NUMBER)
        sentences.append("It has today's value on every past day" + (", so never sum it." if is_number else "."))
    return " ".join(sentences)


def _name(field: str) -> str:
    """Put a field's name into words.

    >>> _name("campaign.target_cpa.target_cpa_micros")
    "The campaign's target CPA (campaign.target_cpa.target_cpa_micros)."
    """
    for ending, meaning in _MEANINGS.items():
        if field.endswith(ending):
            return f"{meaning} ({field})."
    resource = resource_of(field)
    owner = _OWNERS.get(resource, resource.removesuffix("_view").replace("_", " "))
    parts = field.removesuffix("_micros").split(".")[1:]
    distinct_parts = [part for part in dict.fromkeys(parts) if part != owner] or parts
    words = ": ".join(distinct_parts).replace("_", " ")
    return f"The {owner}'s {_CAPITALS.sub(lambda match: match[0].upper(), words)} ({field})."


def _unit(field: str, shape: Shape) -> str:
    """Give the unit of a field in micros. Empty for any other."""
    is_converted = shape.is_in_units and field.endswith("_micros")
    if _FRACTION_IN_MICROS.fullmatch(field):
        return "A fraction: 0.25 is 25%." if is_converted else "A fraction in micros, not money: 1,000,000 is 100%."
    if not field.endswith("_micros"):
        return ""
    currency = "its own currency" if _OWN_CURRENCY.fullmatch(field) else shape.currency
    if is_converted:
        return f"Money in whole units of {currency}, not in micros."
    return f"Money in micros of {currency}: divide by 1,000,000."


def _kind_of_value(field: str, shape: Shape) -> str:
    value_type = shape.types[field]
    if join := describe_join(field, shape):
        return join
    if field.endswith((".id", "_id")) and value_type is ValueType.INTEGER:
        return "An id, not a quantity."
    return describe_values(field, value_type) or _TYPES[value_type]
