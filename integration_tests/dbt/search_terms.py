"""Search terms that spend, and negative keywords of each match type and level that block some of them."""

from datetime import date

DAY = date(2026, 9, 8)
LONG = " ".join(f"word{number}" for number in range(16))
BLOCKED = [
    *("bike jobs", "cheap red bikes online", "repair my old bike", "St. Albans bikes", "free bikes", "stolen bike"),
    *("bike toy", f"free {LONG}"),
]
NOT_BLOCKED = [
    *("bike jobs london", "red cheap bikes", "repair old bikes", "freestyle bikes", "bike hire", "bike parts"),
    *("bike rack", "bike pump", "bikes", f"{LONG} free"),
]
# Each term's spend and conversions.
NEXT_TO_NOTHING = {"dear": (300, 0.01), "dear, though it converts": (9000, 1)}
CONVERTING = {"a share of a conversion": (0.01, 0.01), "good": (400, 200)}


def add_search_terms(account):
    ad, keyword = account.first("ad_group_ad"), account.first("ad_group_criterion")
    terms = dict.fromkeys(BLOCKED + NOT_BLOCKED, (1, 0)) | NEXT_TO_NOTHING | CONVERTING
    for term, (spend, conversions) in terms.items():
        figures = {"impressions": 9, "clicks": 1, "cost_micros": int(spend * 10**6), "conversions": conversions}
        account.add_fact(DAY, keyword, ad, search_term=term, **figures)


def add_negative_keywords(account, manager):
    search, other_campaign, *_ = account.all("campaign")
    ad_group, *_, other_ad_group = account.all("ad_group")

    def negative(kind, parent, text, match_type="BROAD", owner=account, **fields):
        keyword = {"text": text, "match_type": match_type}
        return owner.create(kind, parent, type="KEYWORD", negative=True, keyword=keyword, **fields)

    def listing(name, text, owner=account, **fields):
        shared_set = owner.create("shared_set", name=name, **fields)
        negative("shared_criterion", shared_set, text, owner=owner)
        return shared_set

    negative("ad_group_criterion", ad_group, "Bike Jobs", "EXACT")
    negative("ad_group_criterion", ad_group, "free")
    negative("campaign_criterion", search, "cheap red", "PHRASE")
    negative("campaign_criterion", search, "+bike +repair")
    negative("campaign_criterion", search, "st albans", "PHRASE")
    account.create("campaign_shared_set", search, listing("The agency's", "stolen", owner=manager))
    everywhere = listing("Everywhere", "toy", type="ACCOUNT_LEVEL_NEGATIVE_KEYWORDS")
    link = {"shared_set": everywhere.resource_name}
    account.create("customer_negative_criterion", type="NEGATIVE_KEYWORD_LIST", negative_keyword_list=link)

    negative("ad_group_criterion", other_ad_group, "hire")
    negative("campaign_criterion", other_campaign, "parts")
    negative("campaign_criterion", search, "rack", status="REMOVED")
    account.create("campaign_shared_set", search, listing("Detached", "pump"), status="REMOVED")
    account.create(
        "campaign_criterion", search, negative=True, location={"geo_target_constant": "geoTargetConstants/2840"}
    )
