"""Run a command, save its output, and print its times and peak memory as JSON.

It is a small process of its own because Linux counts a parent's memory at the fork in its child's peak.
Usage: stopwatch.py OUTPUT_FILE MEGABYTES_A_SECOND_OR_0 COMMAND...
"""

import json
import resource
import subprocess
import sys
import time


def main(path: str, megabytes_a_second: str, *command: str) -> None:
    pace = float(megabytes_a_second) * 1e6
    started = time.time()
    with open(path, "wb") as file, subprocess.Popen(command, stdout=subprocess.PIPE if pace else file) as process:
        while process.stdout and (block := process.stdout.read(1_000_000)):
            file.write(block)
            time.sleep(len(block) / pace)
    seconds, peak = time.time() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(json.dumps({"started": started, "seconds": seconds, "peak_mb": peak}))
    sys.exit(process.returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
