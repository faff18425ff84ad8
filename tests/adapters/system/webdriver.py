"""The few WebDriver commands that the page's test needs, for headless Chromium."""

import os
from pathlib import Path
from typing import Any

from harness import SystemTest, fetch, program

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1280,960",
         "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser:
    def __init__(self, driver_port: int, profile: Path) -> None:
        self.port = driver_port
        self.session = "/session"
        flags = [*FLAGS, f"--user-data-dir={profile}"]
        if os.geteuid() == 0:  # Chromium will not start as root otherwise.
            flags.append("--no-sandbox")
        wanted = {"goog:chromeOptions": {"binary": program("chromium"), "args": flags},
                  "goog:loggingPrefs": {"browser": "SEVERE"}}
        self.session += "/" + self.command("POST", "", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def command(self, method: str, path: str, body: dict | None = None) -> Any:
        answer = fetch(self.port, method, self.session + path, body)
        if answer.status != 200:
            raise AssertionError(f"{method} {path}: {answer.json['value']['message']}")
        return answer.json["value"]

    def quit(self) -> None:
        self.command("DELETE", "")

    def open(self, url: str) -> None:
        self.command("POST", "/url", {"url": url})

    def run(self, script: str, *arguments: Any) -> Any:
        return self.command("POST", "/execute/sync", {"script": script, "args": list(arguments)})

    def devtools(self, method: str, **parameters: Any) -> Any:
        return self.command("POST", "/goog/cdp/execute", {"cmd": method, "params": parameters})

    def read(self, selector: str, expression: str = "element.textContent") -> list[Any]:
        """`expression` for each visible element that matches, in one step, since the page keeps redrawing."""
        script = ("return [...document.querySelectorAll(arguments[0])]"
                  f".filter((element) => element.checkVisibility()).map((element) => {expression})")
        return self.run(script, selector)

    def element(self, selector: str) -> str:
        (reference,) = self.command("POST", "/element", {"using": "css selector", "value": selector}).values()
        return f"/element/{reference}"

    def click(self, selector: str) -> None:
        self.command("POST", self.element(selector) + "/click", {})

    def type(self, selector: str, text: str) -> None:
        select_all = "\ue009a\ue000"
        self.command("POST", self.element(selector) + "/value", {"text": select_all + text})

    def press(self, keys: str) -> None:
        """Types into whatever has the focus, wherever its caret is."""
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.command("POST", "/actions", {"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})

    def script_errors(self) -> list[str]:
        """Exceptions and violations of the Content-Security-Policy, but not refused requests."""
        entries = self.command("POST", "/se/log", {"type": "browser"})
        return [entry["message"] for entry in entries if entry["source"] != "network"]


def start_browser(test: SystemTest) -> Browser:
    """A browser that lasts until `test` ends."""
    started = test.start_server([program("chromedriver"), "--port=0"], r"started successfully on port (\d+)\.")
    browser = Browser(int(started[1]), test.scratch / "profile")
    test.addCleanup(browser.quit)
    return browser
