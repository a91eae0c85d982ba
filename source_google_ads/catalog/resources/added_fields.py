"""The fields that streams with a history gained after release 0.3.0.

A history saved by an earlier release has never seen their values, so finding one is not a change.
"""

from source_google_ads.catalog.resources.resource import fields_of

_BY_RESOURCE = {
    "asset_group": "tracking_url_template final_url_suffix url_custom_parameters",
}
ADDED_FIELDS = frozenset(field for name, attributes in _BY_RESOURCE.items() for field in fields_of(name, attributes))
