"""Starts one thread for each chore of the greenhouse, so that the console has one case of each kind."""

import argparse
import json
import sys
import urllib.request
from typing import Any

CHORES = ("label_tray", "water_bed", "order_seeds", "open_vents", "read_sensor")

# The server is on this computer, so the proxy variables must not apply.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(url: str, body: object = None) -> Any:
    """Sends a GET, or a POST if there is a body, and returns the JSON reply."""
    data = None if body is None else json.dumps(body).encode()
    message = urllib.request.Request(url, data, {"Content-Type": "application/json"})

    with OPENER.open(message, timeout=60) as reply:
        return json.load(reply)


def start_thread(server: str, chore: str) -> str:
    """Runs the chore on a new thread until it waits or fails, and returns the thread's id."""
    thread_id: str = request(f"{server}/threads", {})["thread_id"]
    request(f"{server}/threads/{thread_id}/runs/wait", {"assistant_id": "greenhouse", "input": {"chore": chore}})

    return thread_id


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", default="http://127.0.0.1:2024", help="the server (default: %(default)s)")
    server = parser.parse_args().url.rstrip("/")

    try:
        for chore in CHORES:
            print(start_thread(server, chore), chore)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot start a thread at {server}: {error}. Check that `langgraph dev` is running there.")


if __name__ == "__main__":
    main()
