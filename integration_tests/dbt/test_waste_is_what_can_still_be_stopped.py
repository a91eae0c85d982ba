"""Wasted search terms leave out what is already blocked, and take in what converts at far too high a price."""

from integration_tests.dbt.search_terms import NEXT_TO_NOTHING, NOT_BLOCKED


def wasted(september):
    sql = f"select search_term, term_cpa from google_ads__wasted_search_terms where customer_id = {september.bikes.id}"
    return dict(september.warehouse.query(sql))


def test_a_term_is_waste_unless_it_pays_or_a_negative_keyword_blocks_it(september):
    costs = {term: spend / conversions for term, (spend, conversions) in NEXT_TO_NOTHING.items()}
    assert wasted(september) == dict.fromkeys(NOT_BLOCKED) | costs


def test_a_keyword_that_is_taken_off_a_list_blocks_no_longer(september):
    deleted = "update shared_criterion set _ab_cdc_deleted_at = synced_at where shared_criterion_keyword_text = 'toy'"
    with (
        september.warehouse.changed("shared_criterion", deleted),
        september.warehouse.changed(
            "shared_set", "update shared_set set shared_set_status = 'REMOVED' where shared_set_name like 'The agency%'"
        ),
    ):
        assert wasted(september).keys() - {*NOT_BLOCKED, *NEXT_TO_NOTHING} == {"bike toy", "stolen bike"}


def test_with_nothing_to_compare_with_a_hundredth_of_a_conversion_is_none(september):
    others = "search_term_view_search_term not in ('dear', 'bikes')"
    warehouse = september.warehouse
    with (
        warehouse.changed("search_term_view", f"delete from search_term_view where {others}"),
        warehouse.changed("search_term_keyword_view", "delete from search_term_keyword_view"),
        warehouse.changed("campaign_search_term_view", "delete from campaign_search_term_view"),
    ):
        assert wasted(september) == {"dear": 30_000, "bikes": None}
