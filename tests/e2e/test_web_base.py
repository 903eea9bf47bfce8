"""What the tests of --web share."""

import http.client
import json
import os
import re
import unittest
from pathlib import Path

from harness import FARO, wait_until
from test_serve_base import ServerTest


@unittest.skipIf(b"--web needs libmicrohttpd" in Path(FARO).read_bytes(),
                 "Faro was built without libmicrohttpd")
class WebTest(ServerTest):
    def find_address(self, run):
        def announced():
            said = os.pread(run.files[1].fileno(), 9999, 0).decode()
            return re.search(r"http://127\.0\.0\.1:(\d+)/(\w+)/", said)

        found = wait_until(announced, "the address")
        self.address, self.port, self.token = found[0], int(found[1]), found[2]

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.addCleanup(connection.close)
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()

    def data(self, route=""):
        return json.loads(self.ask(f"/{self.token}/{route}", Accept="application/json")[1])
