"""Follows one kind of object on the local cluster's API server."""

import json
import logging
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import TypeVar

from policy_objects import Json

T = TypeVar("T")

RETRY_SECONDS = 0.5


class ApiServer:
    def __init__(self, port: int, pki: Path) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=pki / "ca.crt")
        self._tls.load_cert_chain(pki / "admin.crt", pki / "admin.key")

    def follow(self, path: str, parse: Callable[[Json], T]) -> Iterator[list[T]]:
        """Yields all the objects at the start and whenever a parsed one changes, for ever."""
        while True:
            try:
                yield from self._list_and_watch(path, parse)
            except (OSError, HTTPException, json.JSONDecodeError) as error:
                logging.warning("watching %s: %r", path, error)
                time.sleep(RETRY_SECONDS)

    def _list_and_watch(self, path: str, parse: Callable[[Json], T]) -> Iterator[list[T]]:
        # No timeout: a paused server goes on where it stopped, and one that ends closes the socket.
        with closing(HTTPSConnection("127.0.0.1", self._port, context=self._tls)) as connection:
            listed = json.load(get(connection, path))
            objects = {item["metadata"]["uid"]: parse(item) for item in listed["items"]}
            yield list(objects.values())

            version = listed["metadata"]["resourceVersion"]
            for line in get(connection, f"{path}?watch=true&resourceVersion={version}"):
                event = json.loads(line)
                item = event["object"]
                if event["type"] == "ERROR":
                    raise HTTPException(item.get("message"))

                uid = item["metadata"]["uid"]
                if event["type"] == "DELETED":
                    objects.pop(uid, None)
                else:
                    parsed = parse(item)
                    if objects.get(uid) == parsed:
                        continue
                    objects[uid] = parsed
                yield list(objects.values())


def get(connection: HTTPSConnection, path: str) -> HTTPResponse:
    connection.request("GET", path)
    response = connection.getresponse()
    if response.status != 200:
        raise HTTPException(f"status {response.status}")
    return response
