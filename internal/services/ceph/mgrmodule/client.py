"""Calls orchd's API, on whichever server answers."""

import errno
import http.client
import json
import re
import socket
import ssl
import sys
import time
import urllib.parse
import uuid
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from .errors import Error

CONFIG_PATH = "/var/lib/ceph/mgr/orchd.json"

# Every server's certificate has this name. It is checked instead of the address, which may be a tunnel's.
SERVER_NAME = "server.orchd.internal"

# Times are in seconds. A server that is frozen is found out in the TLS handshake.
CONNECT_TIMEOUT = 2.0
READ_TIMEOUT = 30.0
# This is above the longest that a server works on one write.
WRITE_TIMEOUT = 180.0
# How long to go round servers that are electing a leader.
ELECTION_WAIT = 10.0
# How long to go round them when none answers, or has a quorum.
DOWN_WAIT = 2.0
RETRY_PAUSE = 0.1

_ERRNO_OF_STATUS = {
    400: errno.EINVAL,
    401: errno.EACCES,
    403: errno.EACCES,
    404: errno.ENOENT,
    409: errno.EBUSY,
    413: errno.EINVAL,
    422: errno.EINVAL,
}


class _Answer(NamedTuple):
    status: int
    no_quorum: bool
    body: bytes


class _NoAnswer(Exception):
    def __init__(self, cause: Exception, sent: bool) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.sent = sent


class Client:
    """Is for one command: it reads the config file when it is made, and remembers which server last answered."""

    def __init__(self) -> None:
        try:
            with open(CONFIG_PATH, encoding="utf-8") as file:
                config = json.load(file)
            self._servers = [_split_address(server) for server in config["servers"]]
            self._tls = _trusting(config["ca"])
            self._token: str = config["token"]
            # http.client would quote a malformed token in its error.
            if not self._servers or not re.fullmatch(r"[!-~]+", self._token):
                raise ValueError
        except (ValueError, KeyError, TypeError, AttributeError, ssl.SSLError):
            raise _bad_config("it needs servers, ca and token, as JSON") from None
        except OSError as error:
            raise _bad_config(error.strerror or "it cannot be read") from None

    def get(self, path: str, **query: str) -> Any:
        return self._call("GET", path, query, None)

    def write(self, method: str, path: str, body: Any = None, dry_run: bool = False) -> Any:
        """Says yes to any question, since `ceph orch` cannot ask one."""
        query = {"yes": "true"}
        if dry_run:
            query["dry_run"] = "true"
        return self._call(method, path, query, None if body is None else json.dumps(body).encode())

    def _call(self, method: str, path: str, query: Dict[str, str], body: Optional[bytes]) -> Any:
        target = urllib.parse.quote(path)
        if query:
            target += "?" + urllib.parse.urlencode(query)
        answer = self._retry(method, target, body)
        if answer.status >= 300:
            raise Error(self._problem_text(answer), _ERRNO_OF_STATUS.get(answer.status, errno.EIO))
        try:
            return json.loads(answer.body)
        except ValueError:
            raise Error(f"orchd's answer to {method} {path} is not JSON", errno.EIO) from None

    def _retry(self, method: str, target: str, body: Optional[bytes]) -> _Answer:
        """Goes round the servers. Every try of a write has the same key, so it is applied once."""
        headers = {"Authorization": "Bearer " + self._token}
        write = method != "GET"
        if write:
            headers["Content-Type"] = "application/json"
            headers["Idempotency-Key"] = uuid.uuid4().hex
        delivered = False
        first_failure: Optional[float] = None
        last_election = float("-inf")
        while True:
            causes: List[str] = []
            for host, port in list(self._servers):
                if write and delivered:
                    headers["Orchd-Retry"] = "true"
                try:
                    answer = self._send(host, port, method, target, body, headers)
                except _NoAnswer as failure:
                    cause = self._masked(str(failure))
                    delivered = delivered or failure.sent
                else:
                    if answer.status != 503:
                        return answer
                    cause = self._problem_text(answer)
                    if not answer.no_quorum:
                        delivered = True
                        last_election = time.monotonic()
                causes.append(f"\n  {host}:{port}: {cause}")
                self._servers.append(self._servers.pop(0))
                if first_failure is None:
                    first_failure = time.monotonic()
            if first_failure is not None and _waited_enough(first_failure, last_election):
                raise Error("no orchd server could take the request:" + "".join(causes) + _outlook(write, delivered), errno.EIO)
            time.sleep(RETRY_PAUSE)

    def _send(self, host: str, port: int, method: str, target: str, body: Optional[bytes], headers: Dict[str, str]) -> _Answer:
        # Unlike urllib, http.client uses no proxy and follows no redirect.
        connection = http.client.HTTPConnection(host, port)
        sent = False
        try:
            with socket.create_connection((host, port), CONNECT_TIMEOUT) as plain:
                connection.sock = self._tls.wrap_socket(plain, server_hostname=SERVER_NAME)
            connection.sock.settimeout(READ_TIMEOUT if method == "GET" else WRITE_TIMEOUT)
            sent = True
            connection.request(method, target, body, headers)
            with connection.getresponse() as response:
                return _Answer(response.status, bool(response.getheader("Orchd-No-Quorum")), response.read())
        # Python 3.6's CertificateError is no OSError.
        except (OSError, ssl.CertificateError, http.client.HTTPException) as cause:
            raise _NoAnswer(cause, sent) from None
        finally:
            connection.close()

    def _problem_text(self, answer: _Answer) -> str:
        """Reads an RFC 9457 body."""
        try:
            problem = json.loads(answer.body)
            lines = [problem["detail"]]
            lines += [f"  {item.get('location')}: {item.get('message')}" for item in problem.get("errors") or []]
            return self._masked("\n".join(lines))
        except (ValueError, KeyError, TypeError, AttributeError):
            return f"the server answered {answer.status}"

    def _masked(self, text: str) -> str:
        return text.replace(self._token, "[token]")


def _bad_config(cause: str) -> Error:
    return Error(f"{CONFIG_PATH} on the active manager's host: {cause}\n  run orchctl ceph enable-orch", errno.EIO)


def _split_address(server: str) -> Tuple[str, int]:
    address = urllib.parse.urlsplit("//" + server)
    if not address.hostname or not address.port:
        raise ValueError
    return address.hostname, address.port


def _trusting(ca: str) -> ssl.SSLContext:
    """Trusts that CA and no other, over TLS 1.3."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=ca)
    if sys.version_info >= (3, 7):
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.hostname_checks_common_name = False
    else:
        context.options |= ssl.OP_NO_TLSv1 | ssl.OP_NO_TLSv1_1 | ssl.OP_NO_TLSv1_2
    return context


def _waited_enough(first_failure: float, last_election: float) -> bool:
    now = time.monotonic()
    electing = now - last_election <= DOWN_WAIT
    return now - first_failure > (ELECTION_WAIT if electing else DOWN_WAIT)


def _outlook(write: bool, delivered: bool) -> str:
    if not write:
        return ""
    return "\nthe change may or may not have been made" if delivered else "\nnothing was changed"
