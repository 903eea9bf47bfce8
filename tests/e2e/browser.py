"""Headless Chromium, driven over its DevTools pipe."""

import json
import os
import select
import shutil
import tempfile
import unittest
from pathlib import Path

from harness import TIME_LIMIT, Run, wait_until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-headless-shell")
FLAGS = """--headless --remote-debugging-pipe --no-sandbox --disable-gpu --disable-dev-shm-usage
    --no-first-run --disable-background-networking --disable-component-update --disable-sync
    --disable-crash-reporter --no-proxy-server --hide-scrollbars""".split()
NO_NAMES = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Browser:
    """One tab. `problems` holds the page's uncaught errors, and `requests` what it fetched."""

    def __init__(self):
        if not CHROMIUM:
            raise unittest.SkipTest("there is no browser: install chromium")
        self.home = tempfile.TemporaryDirectory(prefix="faro-browser-", ignore_cleanup_errors=True)
        its_input, self.input = os.pipe()
        self.output, its_output = os.pipe()
        # Chromium wants the pipes as descriptors 3 and 4.
        script = f'exec "$@" 3<&{its_input} 4>&{its_output}'
        command = [CHROMIUM, *FLAGS, NO_NAMES, f"--user-data-dir={self.home.name}", "about:blank"]
        self.run = Run(["bash", "-c", script, "bash", *command], self.home.name,
                       env={"HOME": self.home.name, "TMPDIR": self.home.name},
                       pass_fds=(its_input, its_output))
        os.close(its_input)
        os.close(its_output)
        self.received, self.calls, self.tab = b"", 0, {}
        self.problems, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network":
            self.call(f"{domain}.enable")
        self.resize(1280, 900)

    def close(self):
        os.close(self.input)
        os.close(self.output)
        self.run.close()
        self.home.cleanup()

    def receive(self):
        while b"\0" not in self.received:
            ready = select.select([self.output], [], [], TIME_LIMIT)[0]
            chunk = ready and os.read(self.output, 1 << 20)
            if not chunk:
                raise AssertionError("Chromium hung or died")
            self.received += chunk
        text, self.received = self.received.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") == "Runtime.exceptionThrown":
            self.problems.append(message["params"]["exceptionDetails"])
        elif message.get("method") == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.tab}
        os.write(self.input, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        if "error" in message:
            raise AssertionError(f"{method}: {message['error']}")
        return message["result"]

    def resize(self, width, height, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def open(self, page):
        """`page` is a path or an address."""
        self.problems, self.requests = [], []
        self.call("Page.navigate", url=page.resolve().as_uri() if isinstance(page, Path) else page)
        while self.receive().get("method") != "Page.loadEventFired":
            pass
        if self.problems:
            raise AssertionError(self.problems)

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        if self.problems or "exceptionDetails" in reply:
            raise AssertionError(self.problems or reply["exceptionDetails"])
        return reply["result"].get("value")

    def text(self, selector="main"):
        """What the reader sees there; empty if nothing matches."""
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.innerText ?? ''")

    def wait_for_text(self, wanted, selector="main"):
        wait_until(lambda: wanted in self.text(selector), f"'{wanted}' on the page")

    def follow(self, label):
        self.open(self.evaluate(
            f"[...document.links].find(link => link.innerText === {json.dumps(label)}).href"))

    def mouse(self, action, x, y, clicks=1):
        """`action` is Moved, Pressed or Released."""
        button = {} if action == "Moved" else {"button": "left", "clickCount": clicks}
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **button)

    def press_tab(self):
        for action in "keyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=action, key="Tab", code="Tab", windowsVirtualKeyCode=9)


class BrowserTest(unittest.TestCase):
    """Its tests share self.browser, and are skipped without one."""

    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)
