"""What happened at Google while an earlier release filled the warehouses in this folder."""

from datetime import timedelta

from dev.sandbox import seed_account

STREAMS = ("campaign_performance", "ad_spend_daily", "campaign", "campaign_history", "label", "customer_history")
QUERIES = [
    {"name": "live", "query": "SELECT metrics.cost_micros FROM campaign WHERE campaign.status = 'ENABLED'"},
    {"name": "names", "query": "SELECT campaign.name FROM campaign LIMIT 50", "as_written": True},
]


def streams_of(release):
    return STREAMS if release in ("0.2.0", "0.3.0") else (*STREAMS, "campaign_performance_history")


def play(google, user, sync, streams=STREAMS):
    """Call `sync` at each of the old release's syncs, and give the clients."""
    manager = google.add_manager(9000000000, name="Agency")
    clients = [google.add_account(1000000000 + number, manager=manager) for number in (0, 1, 2)]
    for client in clients:
        seed_account(client, days=3, full=False)
        client.add_fact(client.today() - timedelta(200), client.first("campaign"), impressions=9, cost_micros=70_000)
        client.create("label", name="Old")
    user.configure(manager, *streams, "geo_target_constant", custom_queries=QUERIES, reread_interval="1h")
    google.clock.advance(timedelta(minutes=10))
    sync()
    google.clock.advance(timedelta(hours=1))
    clients[0].edit(clients[0].first("campaign"), status="PAUSED")
    clients[1].edit(clients[1].first("label"), name="New")
    clients[1].edit(clients[1].customer, descriptive_name="New")
    clients[1].drop(*clients[1].facts(clients[1].today() - timedelta(1)))
    google.clock.advance(timedelta(hours=1))
    sync()
    return clients
