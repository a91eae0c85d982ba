"""What a description needs to know of the table that it is written for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from source_google_ads.catalog.descriptions.segments import meaning_of_segment
from source_google_ads.catalog.descriptions.subjects import Subject, subject_of
from source_google_ads.catalog.gaql.query import DATE_SEGMENTS, is_metric, is_segment
from source_google_ads.catalog.records.columns import ValueType, column_name
from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.resources.attributes import changing_attributes
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY
from source_google_ads.catalog.resources.resource import Kind, Resource

# The segments whose rows may share impressions or clicks, by the start of their names, and the words for those rows.
_OVERLAPPING_SEGMENTS = {
    "segments.click_type": "click types",
    "segments.asset_interaction_target": "the assets shown",
    "segments.auction_insight_domain": "rivals",
    "segments.budget_campaign_association_status": "associations",
    "segments.product_sold_": "the products sold",
    "segments.sk_ad_network_postback_sequence_index": "postbacks",
}


@dataclass(frozen=True)
class Shape:
    """A stream's table or view: the fields that are its columns, and what tells its rows apart."""

    resource: Resource
    # By field: its column's name, and its type.
    columns: Mapping[str, str]
    types: Mapping[str, ValueType]
    # The other resources whose fields split the rows.
    splitting_resources: tuple[str, ...] = ()
    # True of a dbt view, which has divided every figure in micros by a million.
    is_in_units: bool = False

    @classmethod
    def of(cls, resource: Resource, field_types: FieldTypes, names: Collection[str]) -> "Shape":
        """Take the shape of a stream's table, which has the columns `names`."""
        columns = {field: column_name(field) for field in resource.query.fields if column_name(field) in names}
        columns.pop("customer.id", None)  # customer_id is the connector's own column
        if resource.name == AD_SPEND_DAILY.name:
            columns = {}  # its campaign_id is text, and no field's column
        return cls(resource, columns, field_types.types_by_field(resource.query), field_types.splitting_resources)

    @cached_property
    def subject(self) -> Subject:
        return subject_of(self.resource.query.resource)

    @cached_property
    def segments(self) -> list[str]:
        """List the segments that split the rows, besides the date. A deselected one still does."""
        return [field for field in self.resource.query.fields if is_segment(field) and field not in DATE_SEGMENTS]

    @cached_property
    def overlaps(self) -> list[str]:
        """Name what must not be summed across, since the same traffic may stand in several of its rows."""
        names = [self.subject.overlap] if self.subject.overlap else []
        for prefix, rows in _OVERLAPPING_SEGMENTS.items():
            if any(segment.startswith(prefix) for segment in self.segments):
                names.append(rows)
        if not all(meaning_of_segment(segment) for segment in self.segments):
            names.append("the values of a segment that is not known here")
        return names

    @property
    def is_report(self) -> bool:
        return self.resource.kind is Kind.REPORT

    @cached_property
    def has_figures(self) -> bool:
        """Tell whether it is a report, or a custom query with metrics that is not read as one."""
        return self.is_report or any(is_metric(field) for field in self.resource.query.fields)

    @cached_property
    def changing_attributes(self) -> Collection[str]:
        """List the settings that stand beside its figures, which Google gives as they are today."""
        return changing_attributes(replace(self.resource, kind=Kind.REPORT)) if self.has_figures else ()

    @property
    def currency(self) -> str:
        """Name the currency of the table's money, and where to find it."""
        if self.resource.query.resource == "bidding_strategy":
            return self.with_column("the bid strategy's currency", "bidding_strategy.effective_currency_code")
        return self.with_column("the account's currency", "customer.currency_code")

    def with_column(self, words: str, field: str) -> str:
        """Put a field's column in brackets after the words for it, if the table has that column."""
        return f"{words} ({self.columns[field]})" if field in self.columns else words
