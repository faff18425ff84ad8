"""What the tests of the live page share: one browser for a class, and a new server and page for each test."""

import json
from pathlib import Path
from typing import Any

from harness import AdminTest, SystemTest, eventually
from webdriver import Browser, start_browser

ENTER = "\ue007"

# Each figure or name that a box around it, or the window, cuts short.
CUT_SHORT = """
  return [...document.querySelectorAll("td, dd, dt, h2, label, output, svg text")].filter((element) => {
    const text = document.createRange();
    text.selectNodeContents(element);
    const { left, right, width } = text.getBoundingClientRect();
    const box = element.closest("svg, .scroll, .card").getBoundingClientRect();
    const overflows = element.localName === "td" && element.scrollWidth > element.clientWidth;
    return width > 0 && (overflows || left < box.left - 1 || right > Math.min(box.right, arguments[0]) + 1);
  }).map((element) => element.textContent);
"""


class PageTest(AdminTest):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        owner = SystemTest()
        cls.addClassCleanup(owner.doCleanups)
        owner.setUp()
        cls.browser = start_browser(owner)
        network = Path(__file__).with_name("network.js").read_text(encoding="utf-8")
        cls.browser.devtools("Page.addScriptToEvaluateOnNewDocument", source=network)

    def setUp(self) -> None:
        super().setUp()
        self.browser.open(self.url)
        if not self.token:
            self.see("#settings-pool", "work")

    def tearDown(self) -> None:
        self.browser.open("about:blank")  # Or the page would poll a port that is no longer its server's.
        self.assertEqual(self.browser.script_errors(), [])

    def see(self, selector: str, text: str) -> None:
        eventually(lambda: text in self.browser.read(selector), f"{text!r} in {selector}")

    def see_part(self, selector: str, text: str) -> None:
        eventually(lambda: text in self.text(selector), f"{text!r} within {selector}")

    def text(self, selector: str) -> str:
        return "".join(self.browser.read(selector))

    def choose(self, name: str) -> None:
        self.see("nav button", name)
        self.browser.click(f"nav button:nth-child({self.browser.read('nav button').index(name) + 1})")
        self.see("#settings-pool", name)

    def tab_note(self, name: str) -> str:
        """The line under the pool's name, as it is drawn."""
        return "".join(self.browser.read(f"nav [value={name}]", "getComputedStyle(element, '::after').content"))[1:-1]

    def resize_window(self, width: int, height: int) -> None:
        self.addCleanup(self.browser.devtools, "Emulation.clearDeviceMetricsOverride")
        self.browser.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                              mobile=False)

    def invalid_fields(self) -> list[str]:
        return self.browser.read("[aria-invalid=true]", "element.name")

    def field(self, name: str) -> str:
        return "".join(self.browser.read(f"[name={name}]", "element.value"))

    def enter(self, **values: str) -> None:
        for name, value in values.items():
            self.browser.type(f"[name={name}]", value)

    def resize(self, **values: str) -> None:
        self.enter(**values)
        self.browser.click("#apply")

    def patches(self) -> list[tuple[str, Any]]:
        """The path and body of each change that the page has sent."""
        sent = self.browser.run("return network.sent.filter((request) => request.body)")
        return [(request["key"].removeprefix("PATCH "), json.loads(request["body"])) for request in sent]

    def await_poll(self, key: str = "GET pools") -> None:
        """Returns when the page has dealt with such a request that began after this call."""
        first = self.browser.run("return network.sent.length")
        script = "return network.sent.slice(arguments[0]).some(({key, done}) => done && key === arguments[1])"
        eventually(lambda: self.browser.run(script, first, key), key)

    def hold(self, key: str) -> None:
        """From now on, the server's answers to such requests are kept from the page."""
        self.browser.run("network.holding.add(arguments[0])", key)

    def await_held(self, count: int = 1) -> None:
        eventually(lambda: self.browser.run("return network.held.length") >= count, "the server to answer")

    def release(self, key: str, lost: bool = False) -> None:
        self.browser.run("return network.release(...arguments)", key, lost)
