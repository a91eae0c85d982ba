"""The connector's real entry point, at the sandbox's time."""

import os
import sys
from datetime import datetime

from dev.host.guard import stay_on_loopback

if __name__ == "__main__":
    stay_on_loopback()
    # time_machine would import pytest, for its plugin, which takes a sixth of a short command's time.
    sys.modules.setdefault("pytest", None)
    import time_machine

    from source_google_ads.cli import main

    with time_machine.travel(datetime.fromisoformat(os.environ["CONNECTOR_NOW"]), tick=False):
        main()
