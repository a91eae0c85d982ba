"""The demo's agency: the sandbox's own, with what the recipes ask about."""

from datetime import date, datetime, time, timedelta

from dev.sandbox import Account, Sandbox, seed_agency

STREAMS = [
    *("agency", "history", "bidding_strategy_history", "landing_page_view", "search_term_view"),
    *("search_term_keyword_view", "campaign_search_term_view", "campaign_monthly_performance"),
    *("campaign_hourly_performance", "geographic_city_view", "geo_target_constant", "campaign_conversions"),
    *("conversion_action", "campaign_network_performance", "asset_group_asset_performance", "keyword_quality"),
    *("lead_form_submission_data", "click_view"),
]
# Made up: the dollars that one unit buys.
DOLLARS = {"EUR": "1.08", "NZD": "0.61"}


def seed_clients(google: Sandbox, days: int) -> Account:
    """Add the agency, and return its manager."""
    manager = seed_agency(google, days=days)
    client = next(account for account in manager.clients if not account.is_manager)
    _tag_landing_pages(client)
    _waste_clicks(client)
    _add_leads(google, client)
    return manager


def exchange_rates(today: date) -> str:
    """Write the SQL that makes a year's table of rates. It runs to tomorrow, where Auckland already is."""
    rates = ", ".join(f"('{currency}', {rate})" for currency, rate in DOLLARS.items())
    return f"""
        create table exchange_rates as
        select date '{today}' + cast(number as integer) as rate_date, currency, rate
        from range(-365, 2) as days (number), (values {rates}) as rates (currency, rate)
    """


def _tag_landing_pages(account: Account) -> None:
    for ad, name in zip(account.all("ad_group_ad"), ("best+sellers", "autumn%20sale"), strict=False):
        url = f"https://shop.example/boots?utm_source=google&utm_medium=cpc&utm_campaign={name}"
        account.edit(ad, silently=True, ad={"final_urls": [url]})


def _waste_clicks(account: Account) -> None:
    ad, keyword = account.first("ad_group_ad"), account.first("ad_group_criterion")
    for age in range(1, 15):
        day = account.today() - timedelta(age)
        for term, clicks in (("how to clean boots", 3), ("boots pharmacy", 2)):
            account.add_fact(
                day, ad, keyword, search_term=term, impressions=40, clicks=clicks, cost_micros=clicks * 10**6
            )


def _add_leads(google: Sandbox, account: Account) -> None:
    """Have every fifth click on a keyword, on each of three days, fill in a lead form."""
    for day in (account.today() - timedelta(age) for age in (2, 3, 4)):
        query = f"SELECT click_view.gclid, click_view.keyword FROM click_view WHERE segments.date = '{day}'"
        clicks = [row["clickView"] for row in google.rows(account, query)]
        for gclid in sorted(click["gclid"] for click in clicks if click.get("keyword"))[::5]:
            account.add_log("lead_form_submission_data", at=datetime.combine(day, time(20), account.zone), gclid=gclid)
