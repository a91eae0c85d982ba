"""A metric's description in one table: its unit, and how to total it from the columns that are there."""

from source_google_ads.catalog.descriptions.metrics import GOOGLES_OWN, SUMMED, Metric, Ratio, Share, Unit, metric_named
from source_google_ads.catalog.descriptions.shape import Shape
from source_google_ads.catalog.descriptions.values import describe_values

_MONEY = (Unit.MICROS, Unit.MONEY)


def describe_metric(field: str, shape: Shape) -> str:
    metric = metric_named(field.removeprefix("metrics."))
    sentences = (
        metric.meaning,
        _unit(metric, shape),
        describe_values(field, shape.types[field]),
        _total(field, metric, shape),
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
            return f"In micros of {shape.currency}: divide by 1,000,000."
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
        return GOOGLES_OWN + _estimate_of_share(field, metric.total, shape)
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


def _from_sums(field: str, metric: Metric, ratio: Ratio, shape: Shape) -> str:
    """Say how to work a ratio out over several rows, from columns that the table has."""
    formula = _quotient(ratio, shape) or _weighted_mean(field, ratio, shape)
    if not formula:
        divisor = ratio.divisor.removesuffix("_micros").replace("_", " ")
        return f"Never sum or average it. This table lacks the {divisor} that a figure for several rows needs."
    rows = "several rows"
    if shape.resource.history_of:
        rows = "one version of each row"
    elif shape.overlaps:
        rows = "several days"
    result = "" if ratio.is_exact else ", which is an estimate"
    if metric.unit in _MONEY:
        result += ", which is in whole units"
    return f"Never sum or average it. Over {rows}, use {formula}{result}."


def _estimate_of_share(field: str, share: Share, shape: Shape) -> str:
    """Write what was won over what was possible, leaving out the rows whose share Google has cut off."""
    column = shape.columns[field]
    won = shape.columns.get(f"metrics.{share.won}")
    if not won or shape.resource.history_of or shape.overlaps:
        return ""
    formula = f"sum({won}) / nullif(sum({won} / {column}), 0)"
    return f" For an estimate, use {formula}, over the rows of {share.network} campaigns whose share is at least 0.1."


def _quotient(ratio: Ratio, shape: Shape) -> str | None:
    """Write one sum over the other, with money in whole units."""
    dividend = shape.columns.get(f"metrics.{ratio.dividend}")
    divisor = shape.columns.get(f"metrics.{ratio.divisor}")
    if not (ratio.dividend and dividend and divisor):
        return None
    factor = f"{ratio.factor} * " if ratio.factor != 1 else ""
    above = f"sum({dividend}){_to_units(ratio.dividend, shape)}"
    below = f"sum({divisor}){_to_units(ratio.divisor, shape)}"
    return f"{factor}{above} / nullif({below}, 0)"


def _weighted_mean(field: str, ratio: Ratio, shape: Shape) -> str | None:
    """Write the ratio's mean, weighted by its divisor, which comes to the same as one sum over the other."""
    column = shape.columns[field]
    weight = shape.columns.get(f"metrics.{ratio.divisor}")
    if not weight:
        return None
    # A row that has no figure must not weigh in.
    weights = f"case when {column} is not null then {weight} end"
    return f"sum({column} * {weight}){_to_units(field.removeprefix('metrics.'), shape)} / nullif(sum({weights}), 0)"


def _to_units(name: str, shape: Shape) -> str:
    return " / 1e6" if is_in_micros(f"metrics.{name}") and not shape.is_in_units else ""
