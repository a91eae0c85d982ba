"""Serve a seeded agency on the real clock until interrupted."""

import argparse
import contextlib
import json
import signal
import threading
from pathlib import Path

from dev.sandbox import Sandbox, seed_agency


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m dev.sandbox", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    parser.add_argument("--fields", type=Path, help="GoogleAdsField objects to enforce, as JSON or .json.gz")
    parser.add_argument("--config-out", type=Path, help="where to write a connector config")
    args = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        try:
            google = stack.enter_context(Sandbox(fields=args.fields, port=args.port))
            config = {
                "credentials": google.credentials("refresh_token"),
                "customer_id": str(seed_agency(google).id),
                "include_client_accounts": True,
            }
            if args.config_out:
                args.config_out.parent.mkdir(parents=True, exist_ok=True)
                args.config_out.write_text(json.dumps(config, indent=2) + "\n")
        except (OSError, ValueError) as error:
            parser.exit(1, f"The sandbox could not start: {error}\n")
        print("\n".join(f"export {name}={value}" for name, value in google.env.items()), flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
