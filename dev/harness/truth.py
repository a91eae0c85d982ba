"""What the warehouse should hold, straight from the sandbox."""


def facts(*accounts, figure="cost_micros", first=None, last=None):
    """Sum a figure by account and day, in the form of `Warehouse.totals`."""
    return {
        (account.id, day.isoformat()): round(getattr(totals, figure), 6)
        for account in accounts
        for day, totals in account.totals(first, last).items()
        if round(getattr(totals, figure), 6)
    }


def entities(account, kind, attribute):
    return {entity.resource_name: entity.get(attribute) for entity in account.all(kind)}
