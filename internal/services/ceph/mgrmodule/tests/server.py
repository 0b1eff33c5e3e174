"""A mock of orchd's API, over TLS on loopback."""

import atexit
import functools
import http.server
import json
import os
import ssl
import subprocess
import sys
import tempfile
import threading
import unittest
from typing import Any, Dict, List, NamedTuple, Optional
from unittest import mock

from .. import client

TOKEN = "s3cret-token"

_folder = tempfile.TemporaryDirectory()
atexit.register(_folder.cleanup)


class Request(NamedTuple):
    method: str
    target: str
    headers: Dict[str, str]
    body: Any


class Reply(NamedTuple):
    """A status of 0 closes the connection with no answer."""

    status: int
    body: Any = None
    headers: Dict[str, str] = {}


def _issue(stem: str, *options: str) -> str:
    path = os.path.join(_folder.name, stem)
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path + ".key"]
    command = ["openssl", "req", "-x509", "-subj", "/CN=" + stem, "-out", path + ".pem", *new_key, *options]
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    return path


@functools.lru_cache(maxsize=None)
def _ca(name: str) -> str:
    return _issue(name)


@functools.lru_cache(maxsize=None)
def _certificate(ca: str, name: str) -> str:
    return _issue(f"{ca}-{name}", "-CA", _ca(ca) + ".pem", "-CAkey", _ca(ca) + ".key", "-addext", f"subjectAltName=DNS:{name},IP:127.0.0.1")


class _Handler(http.server.BaseHTTPRequestHandler):
    server: "Server"

    def _answer(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Request(self.command, self.path, dict(self.headers), json.loads(sent) if sent else None))
        reply = self.server.next_reply(f"{self.command} {self.path}")
        if reply.status == 0:
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = _answer

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(http.server.HTTPServer):
    """Gives the replies in its queue, and after those the body that routes has for "METHOD TARGET"."""

    def __init__(self, ca: str, name: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(_certificate(ca, name) + ".pem", _certificate(ca, name) + ".key")
        self.socket = self.tls.wrap_socket(self.socket, server_side=True)
        self.address = f"127.0.0.1:{self.server_port}"
        self.queue: List[Reply] = []
        self.routes: Dict[str, Any] = {}
        self.requests: List[Request] = []

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that distrusts the server hangs up, which is no error here."""
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)

    def next_reply(self, route: str) -> Reply:
        if self.queue:
            return self.queue.pop(0)
        found = self.routes.get(route, Reply(404, {"detail": "no route " + route}))
        return found if isinstance(found, Reply) else Reply(200, found)


class ServerTest(unittest.TestCase):
    """Starts one server, and points the config file at it."""

    def setUp(self) -> None:
        settings = mock.patch.multiple(client, CONFIG_PATH=os.path.join(_folder.name, "orchd.json"), DOWN_WAIT=0.0, RETRY_PAUSE=0.0)
        settings.start()
        self.addCleanup(settings.stop)
        self.server = self.start()
        self.configure()

    def start(self, ca: str = "ours", name: str = "server.orchd.internal") -> Server:
        server = Server(ca, name)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def configure(self, servers: Optional[List[str]] = None, **overrides: Any) -> None:
        with open(_ca("ours") + ".pem") as ca, open(client.CONFIG_PATH, "w") as file:
            json.dump({"servers": [self.server.address] if servers is None else servers, "ca": ca.read(), "token": TOKEN, **overrides}, file)
