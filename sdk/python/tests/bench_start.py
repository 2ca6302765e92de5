"""bench_start.py NAMESPACE TEMPLATE

For each line on stdin, creates a workspace, runs a command, deletes it, and prints the milliseconds.
"""

import sys
import time

import ptyard


def main() -> None:
    namespace, template = sys.argv[1:]
    with ptyard.Client(namespace=namespace) as client:
        for _ in sys.stdin:
            started = time.perf_counter()
            with client.workspaces.create(template=template) as ws:
                ws.exec(["true"]).check()
            print(f"{(time.perf_counter() - started) * 1000:.1f}", flush=True)


if __name__ == "__main__":
    main()
