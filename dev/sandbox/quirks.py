"""Switches for behaviour that Google does not document."""

from dataclasses import dataclass


@dataclass(slots=True)
class Quirks:
    """The ways in which Google may differ from the sandbox's usual answers."""

    # customer_client is empty unless it is asked of a manager.
    plain_account_has_no_customer_client: bool = False
    # The feeds' times are whole seconds.
    change_times_without_fraction: bool = False
    # A date as the upper bound of a time is that day's end, not its midnight.
    bare_date_means_whole_day: bool = False
    # A row of zeros has no `metrics`.
    omit_zero_metrics_object: bool = False
    # A ratio with no divisor is "NaN" instead of absent.
    nan_for_zero_divisor: bool = False
    # Days over 37 months old are served.
    serve_days_past_retention: bool = False
    # Each unset attribute gets a made-up value of its type.
    fill_unset_fields: bool = False
    # The Cloud project has Test access.
    test_accounts_only: bool = False
    # A suspended account answers CUSTOMER_NOT_ENABLED.
    suspended_accounts_are_refused: bool = False
    # Replies are plain, whatever is asked.
    never_gzip: bool = False
    # Of a segment and a metric that go together, only one lists the other.
    selectable_with_one_way: bool = False
