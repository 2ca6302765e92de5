"""Tests of the HTTP framing, on a loopback port."""

import json
import threading
import unittest
from http.client import HTTPConnection, HTTPResponse, IncompleteRead

from server import Handler, Server

PATH = "/v1/chat/completions"


class QuietHandler(Handler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def body_of(prompt: str, streams: bool) -> bytes:
    return json.dumps({"messages": [{"role": "user", "content": prompt}], "stream": streams}).encode()


class ServerTest(unittest.TestCase):
    def setUp(self) -> None:
        server = Server(("127.0.0.1", 0), QuietHandler)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.connection = HTTPConnection("127.0.0.1", server.server_port, timeout=30)
        self.addCleanup(self.connection.close)

    def ask(self, prompt: str, streams: bool) -> HTTPResponse:
        self.connection.request("POST", PATH, body_of(prompt, streams))
        return self.connection.getresponse()

    def test_one_connection_carries_streams_documents_and_errors(self) -> None:
        stream = self.ask("say hi", streams=True)
        first_socket = self.connection.sock
        self.assertEqual(stream.headers["Transfer-Encoding"], "chunked")
        self.assertTrue(stream.read().endswith(b"data: [DONE]\n\n"))
        self.assertIn(b"broken", self.ask("fail 500 broken", streams=True).read())
        self.assertIn(b'"hi"', self.ask("say hi", streams=False).read())
        self.assertIsNotNone(first_socket)
        self.assertIs(self.connection.sock, first_socket)

    def test_a_stream_arrives_before_it_ends(self) -> None:
        stream = self.ask("stream", streams=True)
        self.assertTrue(any(b"chunk 0" in line for line in stream))

    def test_a_cut_leaves_the_body_incomplete(self) -> None:
        for streams in [True, False]:
            with self.assertRaises(IncompleteRead):
                self.ask("cut", streams).read()
            self.connection.close()

    def test_a_request_may_be_chunked(self) -> None:
        body = body_of("say hi", streams=False)
        for _ in range(2):
            self.connection.request("POST", PATH, iter([body[:9], body[9:]]))
            self.assertIn(b'"hi"', self.connection.getresponse().read())

    def test_a_negative_length_is_refused(self) -> None:
        self.connection.request("POST", PATH, headers={"Content-Length": "-1"})
        self.assertEqual(self.connection.getresponse().status, 400)
