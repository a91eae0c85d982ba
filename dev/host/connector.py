"""The connector's real entry point, at the sandbox's time."""

import os
from datetime import datetime

import time_machine

from dev.host.guard import stay_on_loopback

if __name__ == "__main__":
    stay_on_loopback()
    from source_google_ads.cli import main

    with time_machine.travel(datetime.fromisoformat(os.environ["CONNECTOR_NOW"]), tick=False):
        main()
