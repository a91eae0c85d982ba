"""Landing pages and search terms."""

from collections import Counter
from datetime import date
from decimal import Decimal

from integration_tests.dbt.september import PAGES, days_of, units
from integration_tests.dbt.warehouse import facts_of

ONE_FACT = Decimal("3.000001")


def test_landing_pages_have_their_parameters_decoded_and_sum_to_the_accounts(september):
    warehouse = september.warehouse
    stored = warehouse.query(
        f"""select url, page, utm_source, utm_medium, utm_campaign, utm_term, utm_content, utm_id, clicks
        from google_ads__landing_pages where customer_id = {september.bikes.id} and url <> page order by clicks"""
    )
    assert stored == [(url, *parts, clicks) for clicks, (url, parts) in enumerate(PAGES.items(), 1)]
    figures = "sum(spend), sum(impressions), sum(clicks), sum(conversions), sum(conversions_value)"
    sql = f"select customer_id, segments_date, {figures} from google_ads__landing_pages group by 1, 2"
    assert warehouse.by_day(sql) == facts_of(*september.accounts)


def wasted(september, columns):
    sql = f"select {columns} from google_ads__wasted_search_terms where customer_id = {september.boots.id}"
    return Counter(september.warehouse.query(sql))


def test_wasted_terms_are_those_that_spent_in_30_days_and_never_converted_in_their_campaign(september):
    columns = "campaign_name, ad_group_name, search_term, keyword_text, keyword_match_type, spend, clicks"
    search = ("Search | Boots", "Best sellers", "free boots")
    assert wasted(september, columns) == Counter(
        [
            (*search, "boots", "BROAD", 3 * ONE_FACT, 15),
            (*search, "boots online", "PHRASE", ONE_FACT, 5),
            (*search, None, None, ONE_FACT, 5),
            ("Performance Max | Boots", None, "boot repair", None, None, ONE_FACT, 5),
        ]
    )


def test_wasted_spend_is_the_same_without_the_report_of_keywords(september):
    with september.warehouse.changed("search_term_keyword_view", "delete from search_term_keyword_view"):
        assert wasted(september, "search_term, keyword_text, spend") == Counter(
            [("free boots", None, 5 * ONE_FACT), ("boot repair", None, ONE_FACT)]
        )


def test_hidden_clicks_are_the_searches_without_a_term(september):
    stored = september.warehouse.query(
        """select campaign_id, segments_date, clicks, hidden_clicks, hidden_spend, hidden_click_share
        from google_ads__hidden_search_clicks"""
    )

    expected = []
    for account in september.accounts:
        for day in days_of(account):
            searches = [
                fact
                for fact in account.facts(day)
                if fact.line.channel in ("SEARCH", "SHOPPING") and "ad_network_type" not in fact.line.segments
            ]
            for campaign in {fact.line.campaign for fact in searches}:
                facts = [fact for fact in searches if fact.line.campaign is campaign]
                hidden = [fact for fact in facts if not fact.line.search_term]
                clicks, unlisted = (sum(fact.clicks for fact in some) for some in (facts, hidden))
                share = round(Decimal(unlisted) / clicks, 6) if clicks else None
                expected.append((campaign.id, day, clicks, unlisted, units(sum(f.cost_micros for f in hidden)), share))
    assert Counter(stored) == Counter(expected)
    assert any(0 < (share or 0) < 1 for *_, share in stored)


def test_days_whose_terms_were_not_read_are_left_out_not_called_hidden(september):
    unread = f"delete from search_term_view where customer_id = {september.bikes.id} or segments_date < '2026-09-15'"
    with september.warehouse.changed("search_term_view", unread):
        sql = "select customer_id, min(segments_date) from google_ads__hidden_search_clicks group by 1"
        assert september.warehouse.query(sql) == [(september.boots.id, date(2026, 9, 15))]


def test_one_more_day_takes_in_a_conversion(september_duckdb):
    warehouse, model = september_duckdb.warehouse, "google_ads__wasted_search_terms"
    sql = warehouse.succeed("compile", "--select", model, google_ads_search_term_days=31).nodes[model].sql
    own = f"customer_id = {september_duckdb.boots.id}"
    assert warehouse.query(f"select search_term from ({sql}) where {own}") == [("boot repair",)]


def test_a_conversion_that_only_the_campaigns_report_has_clears_a_term(september):
    converts = f"""
        insert into campaign_search_term_view
            (id, customer_id, campaign_id, segments_date, revision, campaign_search_term_view_search_term,
            metrics_conversions)
        select 'converts', {september.boots.id}, {september.boots.first("campaign").id}, '2026-09-20', max(revision),
            'free boots', 1
        from campaign_search_term_view where customer_id = {september.boots.id} and segments_date = '2026-09-20'
    """
    with september.warehouse.changed("campaign_search_term_view", converts):
        assert wasted(september, "search_term") == Counter([("boot repair",)])
