"""The resources that record events, each with a time of its own."""

from source_google_ads.catalog.resources.resource import Kind, Resource, attributes_of

# A row may show up a day late; the second day is margin.
_LATE_DAYS = 2


def _log(
    name: str,
    time: str,
    attributes: str,
    joins: str = "",
    kept_days: int | None = None,
    lookback_days: int = _LATE_DAYS,
) -> Resource:
    return Resource(
        name,
        Kind.LOG,
        attributes_of(name, f"{time} {attributes}", joins),
        time_field=f"{name}.{time}",
        default_days=90,
        kept_days=kept_days,
        lookback_days=lookback_days,
        deletes=False,
    )


LOGS = (
    _log(
        "change_event",
        "change_date_time",
        """
        change_resource_type change_resource_name resource_change_operation changed_fields old_resource
        new_resource user_email client_type campaign ad_group asset
        """,
        kept_days=29,
    ),
    _log(
        "call_view",
        "start_call_date_time",
        """
        end_call_date_time call_duration_seconds call_status type call_tracking_display_location
        caller_country_code caller_area_code
        """,
        joins="campaign.id ad_group.id",
    ),
    _log(
        "lead_form_submission_data",
        "submission_date_time",
        """
        id gclid campaign ad_group ad_group_ad asset lead_form_submission_fields
        custom_lead_form_submission_fields
        """,
        joins="campaign.id ad_group.id asset.id",
    ),
    _log(
        "local_services_lead",
        "creation_date_time",
        """
        id lead_type lead_status category_id service_id locale contact_details lead_charged
        lead_feedback_submitted note.description note.edit_date_time credit_details.credit_state
        credit_details.credit_state_last_update_date_time
        """,
        lookback_days=90,
    ),
)
