"""A metric's description in one table: its unit, and how to total it from the columns that are there."""

from collections.abc import Iterator

from source_google_ads.catalog.descriptions.metrics import GOOGLES_OWN, SUMMED, Metric, Ratio, Share, Unit, metric_named
from source_google_ads.catalog.descriptions.shape import Shape
from source_google_ads.catalog.descriptions.values import describe_values
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.common.periods import Period

_MONEY = (Unit.MICROS, Unit.MONEY)
# The figures that people most often work out, each with its metric at Google and the columns that give its formula.
_COMMON_RATIOS = (
    ("Cost per conversion (CPA), in whole units,", "cost_per_conversion", ("cost_micros", "conversions")),
    ("Return on ad spend (ROAS)", "conversions_value_per_cost", ("cost_micros", "conversions_value")),
)
_MONTHLY = BUILT_IN["campaign_monthly_performance"]


def describe_metric(field: str, shape: Shape) -> str:
    metric = metric_named(field.removeprefix("metrics."))
    sentences = (
        metric.meaning,
        _unit(metric, shape),
        describe_values(field, shape.types[field]),
        _total(field, metric, shape),
        *_common_ratios(field, shape),
    )
    return " ".join(sentence for sentence in sentences if sentence)


def is_in_micros(field: str) -> bool:
    """Tell whether a field is in millionths, as many averages are without saying so in their names."""
    if field.endswith("_micros"):
        return True
    return field.startswith("metrics.") and metric_named(field.removeprefix("metrics.")).unit is Unit.MICROS


def _unit(metric: Metric, shape: Shape) -> str:
    match metric.unit:
        case Unit.COUNT:
            return "A count."
        case Unit.CREDIT:
            return "A count, with fractions where ads share the credit."
        case Unit.FRACTION:
            return "A fraction: 0.25 is 25%."
        case Unit.MICROS if not shape.is_in_units:
            value = "one row's value " if isinstance(metric.total, Ratio) else ""
            return f"In micros of {shape.currency}: divide {value}by 1,000,000."
        case Unit.MICROS | Unit.MONEY:
            return f"In whole units of {shape.currency}, not in micros."
        case Unit.MONEY_OF_UNKNOWN_SCALE:
            return "Money, but Google does not say if it is in micros: compare it with Google Ads first."
        case Unit.STATED:
            return ""


def _total(field: str, metric: Metric, shape: Shape) -> str:
    if isinstance(metric.total, Ratio):
        return _from_sums(field, metric, metric.total, shape)
    if isinstance(metric.total, Share):
        return _googles_own(field, shape) + _estimate_of_share(field, metric.total, shape)
    if metric.total == GOOGLES_OWN:
        return _googles_own(field, shape)
    if metric.total != SUMMED:
        return metric.total
    within = " within one currency" if metric.unit in _MONEY else ""
    if shape.resource.history_of:
        return f"Never sum it across versions. With one version of each row, it can be summed{within}."
    if shape.overlaps:
        return (
            f"Never sum it across {' or '.join(shape.overlaps)}, which may share traffic. It adds up over days{within}."
        )
    return f"Can be summed{within}."


def _googles_own(field: str, shape: Shape) -> str:
    """Say where a share for more than a day is to be had."""
    resource = shape.resource
    if resource.period is not Period.DAY:
        return f"{GOOGLES_OWN} Each row has Google's own figure for its {resource.period}."
    if resource.query.resource == _MONTHLY.query.resource and field in _MONTHLY.query.fields:
        return f"{GOOGLES_OWN} Google's own figure for a campaign's month is in {_MONTHLY.name}."
    return f"{GOOGLES_OWN} Google's own figure for a longer period needs a custom query with that period."


def _common_ratios(field: str, shape: Shape) -> Iterator[str]:
    """Give the formulas for CPA and ROAS under their terms, where the table has both and its rows add up."""
    if shape.resource.history_of or shape.overlaps:
        return
    for words, name, terms in _COMMON_RATIOS:
        fields = [f"metrics.{term}" for term in terms]
        ratio = metric_named(name).total
        if field in fields and shape.columns.keys() >= set(fields) and isinstance(ratio, Ratio) and ratio.dividend:
            yield f"{words} is {_quotient(ratio.dividend, ratio, shape)}."


def _from_sums(field: str, metric: Metric, ratio: Ratio, shape: Shape) -> str:
    """Say how to work a ratio out over several rows, from columns that the table has."""
    terms = [term for term in (ratio.dividend, ratio.divisor) if term]
    if absent := [term for term in terms if f"metrics.{term}" not in shape.columns]:
        words = " and ".join(term.removesuffix("_micros").replace("_", " ") for term in absent)
        return f"Never sum or average it. This table lacks the {words} that a figure for several rows needs."
    # A weighted mean cannot stand in for a quotient: it would miss the cost of the rows that have no conversion.
    formula = _quotient(ratio.dividend, ratio, shape) if ratio.dividend else _weighted_mean(field, ratio, shape)
    rows = "several rows"
    if shape.resource.history_of:
        rows = "one version of each row"
    elif shape.overlaps:
        rows = "several days"
    verb = "use" if ratio.is_exact else "estimate it as"
    unit = " That gives whole units, with no further division." if metric.unit in _MONEY else ""
    return f"Never sum or average it. Over {rows}, {verb} {formula}.{unit}"


def _estimate_of_share(field: str, share: Share, shape: Shape) -> str:
    """Write what was won over what was possible, leaving out the rows whose share Google has cut off."""
    column = shape.columns[field]
    won = shape.columns.get(f"metrics.{share.won}")
    if not won or shape.resource.history_of or shape.overlaps:
        return ""
    formula = f"sum({won}) / nullif(sum({won} / {column}), 0)"
    return f" For an estimate, use {formula}, over the rows of {share.network} campaigns whose share is at least 0.1."


def _quotient(dividend: str, ratio: Ratio, shape: Shape) -> str:
    """Write one sum over the other, with money in whole units."""
    above, below = (
        f"sum({shape.columns[f'metrics.{term}']}){_to_units(term, shape)}" for term in (dividend, ratio.divisor)
    )
    factor = f"{ratio.factor} * " if ratio.factor != 1 else ""
    return f"{factor}{above} / nullif({below}, 0)"


def _weighted_mean(field: str, ratio: Ratio, shape: Shape) -> str:
    """Write the ratio's mean, weighted by its divisor. A row that has no figure does not weigh in."""
    column = shape.columns[field]
    weight = shape.columns[f"metrics.{ratio.divisor}"]
    weights = f"case when {column} is not null then {weight} end"
    return f"sum({column} * {weight}){_to_units(field.removeprefix('metrics.'), shape)} / nullif(sum({weights}), 0)"


def _to_units(name: str, shape: Shape) -> str:
    return " / 1e6" if is_in_micros(f"metrics.{name}") and not shape.is_in_units else ""
