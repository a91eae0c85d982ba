"""The least that any Python connector must do: parse each page and print each row.

Usage: floor.py SECONDS_FILE PAGE_FILE...
"""

import gc
import sys
import time
from pathlib import Path

import orjson


def main(seconds_file: str, *page_files: str) -> None:
    gc.disable()
    pages = [Path(name).read_bytes() for name in page_files]
    write, started = sys.stdout.buffer.write, time.perf_counter()
    for page in pages:
        for row in orjson.loads(page)["results"]:
            write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()
    Path(seconds_file).write_text(str(time.perf_counter() - started))


if __name__ == "__main__":
    main(*sys.argv[1:])
