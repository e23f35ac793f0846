"""`lifeclef review` as a process, and its page in Chromium as a person at the keyboard has it."""

import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

# Chromium asks nothing of any host but the test's own server.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium(path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield browser
        browser.close()


class Server:
    def __init__(self, *arguments, folder=None):
        self.command = [sys.executable, "-m", "lifeclef.app", "review", *map(str, arguments)]
        self.folder, self.port = folder, "0"

    def start(self):
        command = [*self.command, "--no-browser", "--port", self.port]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=self.folder)
        self.address = self.process.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:")
        self.port = self.address.strip("/").rpartition(":")[2]
        return self

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()


class Tab:
    def __init__(self, browser, address, **options):
        self.page = browser.new_page(**options)
        self.errors = []
        self.page.on("pageerror", self.errors.append)
        self.page.goto(address)
        self.settle()

    def settle(self):
        self.page.wait_for_selector("body[aria-busy=false]", state="attached")
        assert not self.errors

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def name(self, typed, key="c"):
        self.page.keyboard.press(key)
        self.page.wait_for_selector("#picker[open]")
        self.page.keyboard.type(typed)
        self.press("Enter")

    def text(self, name):
        return self.page.text_content(f"#{name}")

    @property
    def claim(self):
        number = self.page.get_attribute("#stage", "data-claim")
        return number and int(number)

    @property
    def file(self):
        return self.text("source").partition(" · ")[0]

    def widths(self, selector):
        """Give the widths of pictures, once they are decoded."""
        self.page.wait_for_selector(selector)
        script = "all => Promise.all(all.map(one => one.decode().then(() => one.naturalWidth)))"
        return self.page.eval_on_selector_all(selector, script)
