"""Landing pages whose UTM tags are set at each of Google's levels."""

from datetime import date

SITE = "https://tags.example/"
# The account's suffix is first read on the 15th, and the histories begin on the 10th.
BEFORE, ON_THE_DAY, AFTER = date(2026, 9, 5), date(2026, 9, 15), date(2026, 9, 20)


def _suffix(text, **parameters):
    listed = [{"key": key, "value": value} for key, value in parameters.items()]
    return {"final_url_suffix": text, "url_custom_parameters": listed}


def add_tagged_pages(account):
    """Give each page one click. Its name says whose options should apply."""
    search, performance_max, _, shopping, display = account.all("campaign")

    def add(kind, *parents, **fields):
        return account.create(kind, *parents, silently=True, **fields)

    def ad_to(page, ad_group, days=(AFTER,), status="ENABLED", **options):
        ad = add("ad_group_ad", ad_group, status=status, ad={"final_urls": [SITE + page], **options})
        for day in days:
            account.add_fact(day, ad, impressions=10, clicks=1, cost_micros=10**6)

    def keyword(ad_group, text, **fields):
        add("ad_group_criterion", ad_group, keyword={"text": text, "match_type": "EXACT"}, **fields)

    account.edit(search, silently=True, tracking_url_template="{lpurl}?utm_medium=template&utm_id={campaignid}")
    plain = add("ad_group", search)
    ad_to("account", plain, days=(BEFORE, ON_THE_DAY, AFTER))
    ad_to("tracker", plain, tracking_url_template="https://tracker.example/?to={lpurl}&utm_medium=tracker")
    ad_to("url?utm_source=url", plain)
    ad_to("two-ads", plain, **_suffix("utm_source=both&utm_campaign=one"))
    ad_to("two-ads", plain, days=(), **_suffix("utm_source=both&utm_campaign=other"))
    ad_to("account", add("ad_group", search, status="PAUSED", **_suffix("utm_source=paused")), days=())

    # The campaign's own `season` is winter.
    tagged = add(
        "ad_group", search, **_suffix("utm_source=group&utm_campaign={_season}+{_Place}{_unset}", place="alps")
    )
    ad_to("ad-group", tagged)
    ad_to("ad", tagged, **_suffix("utm_source=ad&utm_campaign={_season}+{_place}", season="%C3%A9t%C3%A9"))

    with_keywords = add("ad_group", search, **_suffix("utm_source=group"))
    ad_to("keyword", with_keywords, **_suffix("utm_source=ad"))
    keyword(
        with_keywords, "one", tracking_url_template=f"{SITE}keyword?utm_medium=own", **_suffix("utm_source=keyword")
    )
    keyword(with_keywords, "two", final_urls=[SITE + "keywords-page"])
    keyword(with_keywords, "three", status="PAUSED", **_suffix("utm_source=paused"))
    keyword(with_keywords, "four", negative=True)

    # The sandbox takes a click's page from its ad, so a paused one carries the clicks to these two.
    ad_to("keywords-page", plain, status="PAUSED", **_suffix("utm_source=paused"))
    ad_to("sitelink", plain, status="PAUSED", **_suffix("utm_source=paused"))
    link = add(
        "asset", sitelink_asset={"link_text": "Tags"}, final_urls=[SITE + "sitelink"], **_suffix("utm_source=asset")
    )
    add("ad_group_asset", tagged, link)

    account.edit(display, silently=True, **_suffix("utm_source=campaign"))
    ad_to("campaign", add("ad_group", display))

    asset_group = add("asset_group", performance_max, final_urls=[SITE + "asset-group"], **_suffix("utm_source=assets"))
    account.add_fact(AFTER, asset_group, impressions=10, clicks=1, cost_micros=10**6)

    # A Shopping ad has no final URL.
    (products,) = (group for group in account.all("ad_group") if group.links["campaign"] is shopping)
    account.edit(products, silently=True, **_suffix("utm_source=products"))
