"""The rows of shopping_product, whose filters set the scope of its figures."""

from dataclasses import replace

from dev.sandbox.account import Account
from dev.sandbox.entities import Entity
from dev.sandbox.facts import Line
from dev.sandbox.gaql import Query


class Products:
    """The products of the account, or of the campaign or ad group that a query names."""

    def __init__(self, account: Account, query: Query) -> None:
        self._account = account
        pinned = {kind: query.pinned(f"shopping_product.{kind}") for kind in ("campaign", "ad_group")}
        self._scope = {kind: names for kind, names in pinned.items() if names}

    def sold_by(self, line: Line) -> list[Entity]:
        links = {kind: getattr(line, kind) for kind in self._scope}
        if not all(link and link.resource_name in self._scope[kind] for kind, link in links.items()):
            return []
        references = {kind: link.resource_name for kind, link in links.items()}
        return [
            replace(product, fields=product.fields | references, links=links)
            for product in self._account.all("shopping_product")
            if product.get("item_id") == line.segments.get("product_item_id")
        ]

    def all(self) -> list[Entity]:
        if not self._scope:
            return self._account.all("shopping_product")
        sold = (product for line in self._account.ledger.lines() for product in self.sold_by(line))
        return list({product.resource_name: product for product in sold}.values())
