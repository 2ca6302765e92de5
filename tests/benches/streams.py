"""Streams from the scripted model in Anthropic's format, for the broker's benchmarks.

streams.py time CALLS KEY URL...   take the URLs in turn, each on one kept connection, and print for each
                                   the milliseconds to the first byte, and to a slow stream's later events
streams.py hold STREAMS KEY URL    read that many streams at once, for a while
"""

import json
import sys
import time
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPResponse
from urllib.parse import urlsplit

# About what opencode sends with its first call.
SYSTEM_PROMPT = "You are a careful programmer. " * 1000
SLOW_STREAMS = 10
SLOW_EVENTS = 10
EVENT_INTERVAL_SECONDS = 0.1
HELD_EVENTS = 300
# Below the broker's limit on a workspace's calls in a second.
PAUSE_SECONDS = 0.01

Times = dict[str, list[float]]


class Provider:
    def __init__(self, url: str, key: str) -> None:
        parts = urlsplit(url)
        self.connection = HTTPConnection(parts.netloc)
        self.path = f"{parts.path}/v1/messages"
        self.headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}

    def stream(self, prompt: str) -> HTTPResponse:
        messages = [{"role": "user", "content": prompt}]
        body = {"model": "m", "max_tokens": 9, "stream": True, "system": SYSTEM_PROMPT, "messages": messages}
        self.connection.request("POST", self.path, json.dumps(body).encode(), self.headers)

        response = self.connection.getresponse()
        if response.status != 200:
            sys.exit(f"{response.status}: {response.read().decode()}")
        return response

    def first_byte(self) -> float:
        began = time.perf_counter()
        response = self.stream("say hello")
        response.read(1)
        took = time.perf_counter() - began

        response.read()
        return took * 1000

    def later_events(self) -> list[float]:
        """How long after its time each event came. A buffer would hold one back for a whole interval."""
        self.first_byte()
        began = time.perf_counter()
        events = texts(self.stream("stream"))

        delays = []
        for number in range(SLOW_EVENTS):
            next(events)
            delays.append((time.perf_counter() - began - number * EVENT_INTERVAL_SECONDS) * 1000)
        self.connection.close()
        return delays[1:]


def texts(response: HTTPResponse) -> Iterator[bytes]:
    return (line for line in response if b"text_delta" in line)


def measure(calls: int, key: str, urls: list[str]) -> None:
    times: dict[Provider, Times] = {Provider(url, key): {"first": [], "later": []} for url in urls}
    for _ in range(calls):
        for provider, found in times.items():
            found["first"].append(provider.first_byte())
            time.sleep(PAUSE_SECONDS)

    for _ in range(SLOW_STREAMS):
        for provider, found in times.items():
            found["later"].extend(provider.later_events())
    print(json.dumps(list(times.values())))


def hold(count: int, key: str, url: str) -> None:
    streams = [texts(Provider(url, key).stream("stream")) for _ in range(count)]
    for _ in range(HELD_EVENTS):
        for stream in streams:
            next(stream)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["time", calls, key, *urls]:
            measure(int(calls), key, urls)
        case ["hold", count, key, url]:
            hold(int(count), key, url)
        case _:
            sys.exit(__doc__)
