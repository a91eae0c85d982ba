"""The log streams, whose rows are events with a time of their own: edits, calls, lead forms and local leads."""

from source_google_ads.catalog.resources.resource import Kind, Resource, select_attributes

# A row may show up a day late; the second day is margin.
_LATE_DAYS = 2


def _log(
    name: str,
    time_attribute: str,
    attributes: str,
    joins: str = "",
    kept_days: int | None = None,
    lookback_days: int = _LATE_DAYS,
) -> Resource:
    """Describe the log stream for Google's resource `name`.

    time_attribute: the field that says when an event happened, without the `name.` before it.
    attributes: its other fields, likewise, split at white space.
    joins: the ids of other resources, in full.
    """
    return Resource(
        name=name,
        kind=Kind.LOG,
        query=select_attributes(name, f"{time_attribute} {attributes}", joins),
        time_field=f"{name}.{time_attribute}",
        default_days=90,
        kept_days=kept_days,
        lookback_days=lookback_days,
        deletes=False,
    )


LOGS = (
    _log(
        "change_event",
        time_attribute="change_date_time",
        attributes="""
        change_resource_type change_resource_name resource_change_operation changed_fields old_resource
        new_resource user_email client_type campaign ad_group asset
        """,
        kept_days=29,
    ),
    _log(
        "call_view",
        time_attribute="start_call_date_time",
        attributes="""
        end_call_date_time call_duration_seconds call_status type call_tracking_display_location
        caller_country_code caller_area_code
        """,
        joins="campaign.id ad_group.id",
    ),
    _log(
        "lead_form_submission_data",
        time_attribute="submission_date_time",
        attributes="""
        id gclid campaign ad_group ad_group_ad asset lead_form_submission_fields
        custom_lead_form_submission_fields
        """,
        joins="campaign.id ad_group.id asset.id",
    ),
    _log(
        "local_services_lead",
        time_attribute="creation_date_time",
        attributes="""
        id lead_type lead_status category_id service_id locale contact_details lead_charged
        lead_feedback_submitted note.description note.edit_date_time credit_details.credit_state
        credit_details.credit_state_last_update_date_time
        """,
        lookback_days=90,
    ),
)
