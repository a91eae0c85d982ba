"""The columns that the connector adds to Google's, and the tables that it makes up itself."""

from source_google_ads.catalog.descriptions.shape import Shape
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY

_ACCOUNT = "The Google Ads account, as its ten digits without dashes. Join customer on it for the account's name."
_SYNCED_AT = (
    "The start of the sync that wrote the row, in UTC. It is no figure's date. As the cursor, it never goes back."
)
_DELETED_AT = (
    "Null, except on a row that Google no longer serves, which some Airbyte destinations keep with zeroed metrics. "
    "Leave those out of counts."
)
SHARED_COLUMNS = {
    "id": "The primary key: Google's resource name for the row.",
    "customer_id": _ACCOUNT,
    "synced_at": _SYNCED_AT,
    "_ab_cdc_deleted_at": _DELETED_AT,
    "revision": (
        "The epoch second at which the row's day, or its account's rows, were last sent whole. Ignore it in a table "
        "that the sync command wrote. Under Airbyte it matters only with oversize_reports: revisions. Then only the "
        "greatest revision of an account and day counts."
    ),
    "valid_from": "From when this version holds, in UTC: the time of the change, or of the read if Google lists none.",
    "changed_at": (
        "When the row last changed, in UTC, or when it was read if Google lists no change. A row that has followed "
        "a parent's edit has the time of that edit."
    ),
    "change_status_last_change_date_time": "Google's own time for the last change, as text in the account's time zone.",
    "change_status_resource_status": "The kind of the last change that Google lists: ADDED, CHANGED or REMOVED.",
}
_COMPOSITE_ID = (
    "The primary key: the resource names, the date if any and the segments that tell rows apart, joined by |."
)
_OF_HISTORIES = {
    "id": "The primary key: the id that the row has in its own stream, then | and valid_from.",
    "revision": "Ignore it: every version counts, whatever its revision.",
}
_READ_AT = "When a read first found these figures, in UTC. They stood until the valid_from of the row's next version."

AD_SPEND_TABLE = (
    "One row for each ad and day, in a shape that other ad platforms can share. What a campaign spent outside any ad, "
    "as Performance Max does, is a row with a null adgroup_id and ad_id, so a day adds up to the account total. "
    "Never add it to campaign_performance or any other report: they split the same traffic in other ways. Never add "
    "money across currencies. Recent figures may still change, conversions most of all."
)
AD_SPEND_COLUMNS = {
    "id": "The primary key: the resource name of the ad, or of the campaign, then | and the date. Merge on it.",
    "stat_date": "The day, in the account's time zone.",
    "platform": "The ad platform, which is always google_ads here.",
    "client_key": "Your own name for the client, from the option client_keys, or else the account's id.",
    "account_id": "The account's id, as text. It is customer_id in the other tables.",
    "campaign_id": "The campaign's id, as text. Cast it to an integer to join campaign.",
    "adgroup_id": "The ad group's id, as text. Null for what a campaign spent outside any ad.",
    "ad_id": "The ad's id, as text. Null for what a campaign spent outside any ad. Ad groups may share an ad.",
    "currency": "The account's currency, as a code of three letters. Group by it whenever you sum money.",
    "spend": "What the ads cost, in whole units of currency and not in micros. Can be summed within one currency.",
    "impressions": "How many times the ads were shown. A count. Can be summed.",
    "clicks": "Clicks on the ads, less those that Google found invalid. A count. Can be summed.",
    "conversions": (
        "Conversions of the actions that count towards the campaign's goals, on the day of the click or view. A count, "
        "with fractions where ads share the credit. Can be summed, but other platforms may claim the same ones."
    ),
    "conversion_value": (
        "The value of the conversions, in whole units of currency, not micros. Can be summed within one currency."
    ),
    "attribution_setting": "The attribution models and windows of the conversion actions that count, when it was read.",
    "fetched_at": "When the sync that last wrote the row started, in UTC. It equals synced_at.",
}

SYNC_STATUS_TABLE = (
    "One row for each account and selected stream, with how far it has been synced. Look here before trusting a sum: "
    "an account that is behind lacks recent days. It holds no traffic, so there is nothing to sum, and a join to a "
    "report must pick one stream or it repeats the rows of that."
)
SYNC_STATUS_COLUMNS = {
    "id": "The primary key, made of the account and the stream.",
    "customer_id": _ACCOUNT,
    "stream": "The stream, which is also the name of its table.",
    "status": (
        "ok if all that was due was read; refused if Google answered with an error; throttled by Google's quota; or "
        "deferred if it was not asked, for the budget or an outage."
    ),
    "message": "Why the status is not ok, and what to do.",
    "last_success_at": "The start of the last sync that polled it to the end, in UTC.",
    "synced_through": "The last day that this poll covered, in the account's time zone.",
    "synced_from": (
        "For a report or log, how far back the backfill has come. From then to synced_through, a day with no rows had "
        "none at Google, unless gaps lists it."
    ),
    "due_at": "When its next read is due, or when the earliest one that it owes was due, in UTC.",
    "checked_at": (
        "The clock of the sync that wrote the row, in UTC. Unlike synced_at, it recovers from a wrong clock."
    ),
    "gaps": "Days that were never read and that Google no longer keeps, as 2026-03-02/2026-04-30, with commas between.",
    "synced_at": _SYNCED_AT,
    "_ab_cdc_deleted_at": "Null, except on a row that no longer applies, which some Airbyte destinations keep.",
}

SYNC_RUNS_TABLE = (
    "One row for each run of the sync command that reached the warehouse. It holds no ad "
    "traffic, so never add it to a report. Only seconds and operations can be summed over runs."
)
SYNC_RUNS_COLUMNS = {
    "status": "ok; behind if it finished while an account needs a look; or failed.",
    "started_at": "When the run started, in UTC. It is the synced_at of the rows that it wrote.",
    "seconds": "How long the run took, up to its last commit. Can be summed.",
    "accounts": "How many client accounts the run covered. Never sum it: each run counts the same ones.",
    "operations": "The API operations that the run spent. Can be summed.",
    "rows": "How many rows it wrote, as a JSON object by stream.",
    "behind": "The accounts that are behind, as a JSON list. Each has customer_id, name, streams and message.",
    "warnings": "The run's warnings, as a JSON list of texts.",
    "error": "Why the run failed, or null.",
    "shard": "The slice of the accounts that the run read, such as 2/8, if its config has a shard.",
    "deleted": "How many rows Google has dropped, as a JSON object by stream.",
    "config_id": "A hash of the options that choose the accounts, which tells configs in one schema apart.",
    "config_file": "The name of the config's file.",
}


def describe_own_columns(shape: Shape) -> dict[str, str]:
    """Describe every column that the connector may add to a stream of this kind."""
    resource = shape.resource
    texts = dict(SHARED_COLUMNS)
    if shape.is_report or shape.segments or shape.splitting_resources:
        texts["id"] = _COMPOSITE_ID
    if resource.history_of:
        texts |= _OF_HISTORIES
    if resource.history_of and shape.is_report:
        texts["valid_from"] = _READ_AT
    if resource.name == AD_SPEND_DAILY.name:
        texts |= AD_SPEND_COLUMNS
    if resource.same_in_every_account:
        texts["customer_id"] = "The account through which this list was read. Do not join on it."
    return texts
