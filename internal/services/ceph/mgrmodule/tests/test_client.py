import errno
import os
import socket
import ssl
import sys
import traceback
import unittest
from typing import Any, Dict, List
from unittest import mock

from .. import client
from ..errors import Error
from .server import TOKEN, Reply, ServerTest

OK = Reply(200, {"ok": True})
ELECTING = Reply(503, {"detail": "no leader"})


class ClientTest(ServerTest):
    def closed_port(self) -> str:
        unused = socket.socket()
        self.addCleanup(unused.close)
        unused.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{unused.getsockname()[1]}"

    def failure(self) -> Error:
        """Returns the error of a write, once it is seen that not even its traceback has the token."""
        try:
            client.Client().write("POST", "/x")
        except Error as error:
            self.assertNotIn(TOKEN, traceback.format_exc())
            return error
        self.fail("the write succeeded")

    def test_goes_on_to_a_server_that_answers_and_stays_there(self) -> None:
        first = self.start()
        first.queue = [Reply(0)]
        self.server.queue = [OK, OK]
        self.configure([self.closed_port(), first.address, self.server.address])
        api = client.Client()
        self.assertEqual([api.get("/x"), api.get("/x")], [OK.body, OK.body])
        self.assertEqual(len(first.requests), 1)
        self.assertEqual(self.server.requests[0].headers["Authorization"], "Bearer " + TOKEN)

    def test_repeats_a_write_through_an_election_with_one_key(self) -> None:
        self.server.queue = [ELECTING, Reply(0), OK, OK]
        with mock.patch.object(client, "DOWN_WAIT", 5.0):
            client.Client().write("POST", "/x")
            client.Client().write("POST", "/x")
        keys = [request.headers["Idempotency-Key"] for request in self.server.requests]
        self.assertEqual([key == keys[0] for key in keys], [True, True, True, False])
        self.assertEqual([request.headers.get("Orchd-Retry") for request in self.server.requests], [None, "true", "true", None])

    def test_waits_longer_for_an_election_than_for_servers_that_are_down(self) -> None:
        for now, last_election, want in [(1, -99, False), (3, -99, True), (9, 9, False), (9, 5, True), (11, 11, True)]:
            with self.subTest(now=now), mock.patch("time.monotonic", return_value=now), mock.patch.object(client, "DOWN_WAIT", 2.0):
                self.assertEqual(client._waited_enough(0, last_election), want)

    def test_says_whether_a_failed_write_may_have_been_made(self) -> None:
        no_quorum = ELECTING._replace(headers={"Orchd-No-Quorum": "true"})
        for reply, want in [(no_quorum, "nothing was changed"), (ELECTING, "may or may not"), (Reply(0), "may or may not")]:
            with self.subTest(reply):
                self.server.routes["POST /x?yes=true"] = reply
                self.assertIn(want, str(self.failure()))

    def test_sends_nothing_to_a_server_with_another_ca_or_name(self) -> None:
        for server in [self.start(ca="theirs"), self.start(name="localhost")]:
            self.configure([server.address])
            self.assertIn("nothing was changed", str(self.failure()))
            self.assertEqual(server.requests, [])

    @unittest.skipIf(sys.version_info < (3, 7), "it has no TLSVersion")
    def test_needs_tls_1_3(self) -> None:
        self.server.tls.maximum_version = ssl.TLSVersion.TLSv1_2
        self.failure()
        self.assertEqual(self.server.requests, [])

    def test_uses_no_proxy_and_follows_no_redirect(self) -> None:
        other = self.start()
        self.server.queue = [Reply(307, headers={"Location": f"https://{other.address}/x"})]
        with mock.patch.dict(os.environ, https_proxy="http://" + self.closed_port(), no_proxy=""):
            self.assertEqual(str(self.failure()), "the server answered 307")
        self.assertEqual(other.requests, [])

    def test_passes_on_a_refusal(self) -> None:
        for reply, text, code in [
            (Reply(409, {"detail": "unsafe"}), "unsafe", errno.EBUSY),
            (Reply(422, {"detail": "bad", "errors": [{"location": "body", "message": "empty"}]}), "bad\n  body: empty", errno.EINVAL),
            (Reply(401, {"detail": TOKEN + " is wrong"}), "[token] is wrong", errno.EACCES),
            (Reply(502, b"<html>"), "the server answered 502", errno.EIO),
            (Reply(200, b"<html>"), "orchd's answer to POST /x is not JSON", errno.EIO),
        ]:
            with self.subTest(text):
                self.server.queue = [reply]
                error = self.failure()
                self.assertEqual((str(error), error.code), (text, code))

    def test_says_how_to_mend_the_config_file(self) -> None:
        mistakes: List[Dict[str, Any]] = [
            {"servers": []}, {"servers": ["127.0.0.1"]}, {"ca": ""}, {"ca": None}, {"ca": "text"}, {"token": TOKEN + "\n"}, {"token": 1},
        ]
        for mistake in mistakes:
            with self.subTest(mistake):
                self.configure(**mistake)
                self.assertIn("orchctl ceph enable-orch", str(self.failure()))
        os.remove(client.CONFIG_PATH)
        self.assertIn("No such file", str(self.failure()))
