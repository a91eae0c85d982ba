"""The fields that streams with a history gained after release 0.3.0.

A history saved by an earlier release has never seen their values, so finding one is not a change.
"""

from source_google_ads.catalog.resources.resource import fields_of

_BY_RESOURCE = {
    "campaign": """
        percent_cpc.enhanced_cpc_enabled vanity_pharma.vanity_pharma_display_url_mode vanity_pharma.vanity_pharma_text
    """,
    "campaign_criterion": """
        mobile_device.mobile_device_constant operating_system_version.operating_system_version_constant
    """,
    "ad_group_ad": "action_items ad.final_app_urls ad.url_collections ad.system_managed_resource_source",
    "asset_group": "tracking_url_template final_url_suffix url_custom_parameters",
}
ADDED_FIELDS = frozenset(field for name, attributes in _BY_RESOURCE.items() for field in fields_of(name, attributes))
