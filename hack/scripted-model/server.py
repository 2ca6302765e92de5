"""Serves the scripted model, which is not a real one, in the formats of OpenAI, Anthropic and Gemini.

Usage: server.py [PORT]

script.py lists the directives, and routes.py the routes. Those take any key, or none. They are also
served under /accounts/NAME, for any NAME, where they need the key sk-scripted-NAME and are counted:
GET /accounts/NAME/usage gives the totals of the inference calls that were answered with 200.
"""

import signal
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from accounts import Accounts
from answer import CutShortError
from provider import Request, Response, respond

ACCOUNTS = Accounts()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # On a kept connection, a body would otherwise wait for the delayed acknowledgement of its headers.
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Either ends the connection, without the last chunk that marks a stream as complete.
        with suppress(ConnectionError, CutShortError):
            super().handle()

    def do_GET(self) -> None:
        self.serve()

    def do_POST(self) -> None:
        self.serve()

    def serve(self) -> None:
        try:
            body = self.read_body()
        except ValueError:
            self.send_error(400, "The length of the body or of a chunk is not valid")
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.send(respond(Request(self.command, self.path, headers, body), ACCOUNTS))

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.read_exactly(int(self.headers.get("Content-Length", 0)))

        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.read_exactly(size))
            self.rfile.readline()
        # Trailers end at an empty line.
        while self.rfile.readline().strip():
            pass
        return b"".join(chunks)

    def read_exactly(self, size: int) -> bytes:
        if size < 0:
            raise ValueError(size)
        return self.rfile.read(size)

    def send(self, response: Response) -> None:
        is_stream = "Content-Length" not in response.headers
        is_chunked = is_stream and self.request_version == "HTTP/1.1"
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if is_chunked:
            self.send_header("Transfer-Encoding", "chunked")
        elif is_stream:
            self.send_header("Connection", "close")
        self.end_headers()

        for piece in response.body:
            self.wfile.write(chunk(piece) if is_chunked else piece)
        if is_chunked:
            self.wfile.write(chunk(b""))


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


class Server(ThreadingHTTPServer):
    # The benchmarks open hundreds of streams at once.
    request_queue_size = 1024


if __name__ == "__main__":
    # Process 1 of a container ignores a signal that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    Server(("", int(sys.argv[1]) if len(sys.argv) > 1 else 8080), Handler).serve_forever()
