"""A landing page has the UTM tags that its clicks were given, wherever they were set."""

from integration_tests.dbt.tagged_pages import AFTER, BEFORE, ON_THE_DAY, SITE


def tags(september, where):
    rows = september.warehouse.query(
        f"""select url, segments_date, utm_source, utm_medium, utm_campaign, utm_id, has_mixed_tags
        from google_ads__landing_pages where {where}"""
    )
    by_page = {(url.removeprefix(SITE), day): tuple(rest) for url, day, *rest in rows}
    assert len(by_page) == len(rows)
    return by_page


def test_the_lowest_level_wins_on_each_day_and_a_tag_that_is_in_doubt_is_null(september):
    search, _, _, shopping, _ = september.boots.all("campaign")
    id = str(search.id)
    where = f"url like '{SITE}%' or (campaign_id = {shopping.id} and segments_date = '{AFTER}')"
    assert tags(september, where) == {
        # Until the histories began, the ad group that is paused may have served.
        ("account", BEFORE): (None, "template", None, id, True),
        ("account", ON_THE_DAY): (None, "template", None, id, True),
        ("account", AFTER): ("account", "template", None, id, False),
        ("campaign", AFTER): ("campaign", None, None, None, False),
        ("ad-group", AFTER): ("group", "template", "winter alps", id, False),
        ("ad", AFTER): ("ad", "template", "été alps", id, False),
        ("keyword", AFTER): ("keyword", "own", None, None, False),
        ("keywords-page", AFTER): ("ad", "template", None, id, False),
        ("sitelink", AFTER): ("asset", "template", None, id, False),
        ("asset-group", AFTER): ("assets", None, None, None, False),
        ("https://shop.example/", AFTER): ("products", None, None, None, False),
        ("url?utm_source=url", AFTER): ("url", "template", None, id, False),
        ("tracker", AFTER): ("account", None, None, None, False),
        ("two-ads", AFTER): ("both", "template", None, id, True),
    }


def test_a_suffix_does_not_reach_back_to_the_days_before_it_was_set(september):
    video = september.boots.all("campaign")[2]
    by_day = {
        day: (source, mixed) for (_, day), (source, *_, mixed) in tags(september, f"campaign_id = {video.id}").items()
    }
    assert [by_day[ON_THE_DAY.replace(day=day)] for day in (14, 15, 16)] == [
        (None, False),
        (None, True),
        ("account", False),
    ]
