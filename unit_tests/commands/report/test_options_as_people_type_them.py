"""A report's options are read as people type them, and a period means the days that it does at Google."""

from datetime import date

import pytest

from source_google_ads.commands.report.question import ReportOptions, read_question
from source_google_ads.common.problems import ConfigError


@pytest.mark.parametrize(
    ("period", "compare", "days", "days_before"),
    [
        ("LAST_7_DAYS", "previous", "2024-02-23 2024-02-29", "2024-02-16 2024-02-22"),
        (" last 30 days\u200b", "Year", "2024-01-31 2024-02-29", "2023-01-31 2023-02-28"),
        ("Last\u2013Month", "previous period", "2024-02-01 2024-02-29", "2024-01-01 2024-01-31"),
        ("this_month", "last year", "2024-03-01 2024-03-31", "2023-03-01 2023-03-31"),
        ("2024/1", "previous", "2024-01-01 2024-01-31", "2023-12-01 2023-12-31"),
    ],
)
def test_a_period_and_the_one_before_on_1_march_of_a_leap_year(period, compare, days, days_before):
    question = read_question(ReportOptions(period=period, compare=compare))
    asked = question.period.days(date(2024, 3, 1))
    assert "{} {}".format(*asked) == days
    assert "{} {}".format(*question.period.before(asked, question.compare)) == days_before


def test_dimensions_and_accounts_in_any_spelling():
    options = ReportOptions(by=["Ad Groups; search-term,", "DATE", "adgroup"], accounts=["123-456-7890", "1234567890"])
    question = read_question(options)
    assert (question.by, question.account_ids) == (("ad_group", "search_term", "day"), (1234567890,))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": ["campaing"]}, "Did you mean campaign"),
        ({"by": [""]}, "--by: it is empty"),
        ({"accounts": [""]}, "holds no id"),
        ({"period": "2026-13"}, "is not a period"),
        ({"period": ""}, "is not a period"),
        ({"period": "last-month", "first_day": "2026-01-01"}, "either --period"),
        ({"last_day": "2026-01-01"}, "--until needs --from"),
        ({"first_day": "2026-02-01", "last_day": "2026-01-01"}, "Swap them"),
        ({"first_day": "01/02/2026"}, "YYYY-MM-DD"),
        ({"first_day": "0026-01-02"}, "Check its year"),
        ({"compare": "month"}, "Write previous or year"),
        ({"as_of": "2026-02-30"}, "--as-of: '2026-02-30' is not a date"),
    ],
)
def test_what_is_unclear_is_refused_with_the_fix(options, message):
    with pytest.raises(ConfigError, match=message):
        read_question(ReportOptions(**options))
