"""The live page, in headless Chromium."""

import unittest

from harness import AWKWARD_NAME, AdminTest, eventually, path_of
from webdriver import start_browser


class PageTest(AdminTest):
    def setUp(self) -> None:
        super().setUp()
        self.browser = start_browser(self)
        self.browser.open(self.url)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.script_errors(), [])

    def see(self, selector: str, text: str) -> None:
        eventually(lambda: text in self.browser.read(selector), f"{text!r} in {selector}")

    def resize(self, **values: str) -> None:
        for name, value in values.items():
            self.browser.type(f"[name={name}]", value)
        self.browser.click("#settings button")


class Page(PageTest):
    def test_figures_move_and_the_form_resizes(self) -> None:
        self.see("#completed", "0")
        self.see("#pool_size", "0")

        def shows_work() -> bool:
            self.tell("run", "work")
            return not {"0", "–"} & set(self.browser.read("#completed, #run_time_p99, #queue_wait_p50"))

        eventually(shows_work, "throughput and latency")
        self.tell("block", "work", "first")
        self.tell("block", "work", "second")
        for _ in range(8):
            self.tell("submit", "work", "waiting")
        self.see("#active_threads", "2")
        self.see("#queue_size", "8")
        self.see("#workers td", "second")
        self.see("#backlog td", "waiting")
        eventually(lambda: self.tell("submit", "work", "one too many") and self.browser.read("#rejected") != ["0"],
                   "refusals")
        self.assertTrue(any(self.browser.read("svg path.first", "element.getBBox().height")))

        self.resize(core_threads="4")
        eventually(lambda: "max_threads" in "".join(self.browser.read("#outcome.bad")), "the cause")
        self.assertEqual(self.get("/pools/work").json["core_threads"], 2)

        self.patch({"keep_alive": 5})  # Made elsewhere: the form must not undo it.
        self.browser.click("[name=grow] option:last-child")
        self.resize(max_threads=" 16 ")
        self.see("#outcome", "Applied")
        pool = self.get("/pools/work").json
        self.assertEqual([pool[key] for key in ("core_threads", "max_threads", "grow", "keep_alive")], [4, 16, "eager", 5])
        self.see("#max_threads", "16")
        self.see("#queue_size", "0")

    def test_pools_come_and_go_and_their_names_stay_text(self) -> None:
        self.see("nav button", "work")
        self.tell("create", AWKWARD_NAME)
        self.tell("block", AWKWARD_NAME, AWKWARD_NAME)
        self.see("nav button", AWKWARD_NAME)
        self.browser.click("nav button:first-child")
        self.see("#workers td", AWKWARD_NAME)
        self.assertEqual(self.browser.read("img"), [])
        self.resize(max_threads="5")
        self.see("#outcome", "Applied")
        self.assertEqual(self.get(path_of(AWKWARD_NAME)).json["max_threads"], 5)

        self.tell("destroy", AWKWARD_NAME)
        self.see("nav [aria-pressed=true]", "work")
        self.tell("destroy", "work")
        self.see("#empty", "No pool has been added to this server.")
        self.tell("destroy-server")
        self.see("#status", "No answer from the server; trying again")


class PageWithAToken(PageTest):
    token = "page-token"

    def sign_in(self, token: str) -> None:
        self.browser.type("[name=token]", token)
        self.browser.click("#sign-in button")

    def test_it_asks_for_the_token(self) -> None:
        self.see("#status", "Not connected")
        self.sign_in("a-guess")
        self.see("#status", "The token is wrong")
        self.assertEqual(self.browser.read("#pool"), [])
        self.sign_in(self.token)
        self.see("#max_threads", "2")
        self.resize(max_threads="3")
        self.see("#max_threads", "3")


if __name__ == "__main__":
    unittest.main()
