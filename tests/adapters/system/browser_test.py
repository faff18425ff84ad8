"""The live page, in headless Chromium."""

import unittest

from harness import AWKWARD_NAME, eventually, path_of
from page import ENTER, PageTest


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
        self.assertEqual([pool[key] for key in ("core_threads", "max_threads", "grow", "keep_alive")], [4, 16, "adaptive", 5])
        self.see("#sizing", "Adaptive growth adds no worker: no backlog")
        self.see("#max_threads", "16")
        self.see("#queue_size", "0")

    def test_tenants_are_shown_and_their_names_stay_text(self) -> None:
        self.see("nav button", "work")
        self.assertEqual(self.browser.read("#tenants-card"), [])
        self.tell("create-fair", "shared", AWKWARD_NAME)
        for _ in range(4):
            self.tell("block-for-tenant", "shared", AWKWARD_NAME)
        self.choose("shared")
        self.see("#tenants td", AWKWARD_NAME)
        self.see("#tenants td", "all others")
        self.see("#tenants td:nth-child(2)", "7")
        self.see("#tenants td:nth-child(4)", "3")
        self.assertEqual(self.browser.read("img"), [])
        tenant = self.get("/pools/shared/dump?format=json").json["tenants"][0]
        self.assertEqual([tenant[key] for key in ("name", "queued", "running")], [AWKWARD_NAME, 3, 1])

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
        self.see("#gone-name", AWKWARD_NAME)
        self.assertEqual(self.browser.read("img, #settings, nav [aria-pressed=true]"), [])
        self.choose("work")
        self.tell("destroy", "work")
        self.see("#empty", "No pool has been added to this server.")
        self.tell("destroy-server")
        self.see("#status", "No answer from the server; trying again")

    def test_reload_and_back_keep_the_pool(self) -> None:
        self.tell("create", AWKWARD_NAME)
        self.tell("create", "zeta")
        self.choose(AWKWARD_NAME)
        self.choose("zeta")
        self.assertEqual(self.browser.run("return location.hash"), "#pool=zeta")
        self.browser.command("POST", "/refresh", {})
        self.see("#settings-pool", "zeta")
        for name in (AWKWARD_NAME, "work"):  # The page chose "work" itself, when it was the first.
            self.browser.command("POST", "/back", {})
            self.see("#settings-pool", name)
            self.see("nav [aria-pressed=true]", name)

    def test_a_pool_that_vanishes_is_awaited_with_its_edits(self) -> None:
        self.tell("create", "other")
        self.enter(max_threads="7")
        self.tell("destroy", "work")
        self.see("#gone-name", "work")
        self.browser.press(ENTER)
        self.assertEqual(self.browser.read("#pool, #empty"), [])
        self.tell("create", "work")
        self.see("#outcome", "Not applied yet")
        self.assertEqual((self.field("max_threads"), self.patches()), ("7", []))

    def test_a_server_without_pools_says_so_until_one_is_added(self) -> None:
        self.tell("destroy", "work")
        self.browser.open(self.url)
        self.see("#empty", "No pool has been added to this server.")
        self.see("#status", "Live")
        self.assertEqual(self.browser.read("#pool, #gone, nav button"), [])
        self.tell("create", "late")
        self.see("#settings-pool", "late")
        self.assertEqual(self.browser.read("#empty"), [])

    def test_a_late_dump_does_not_land_on_another_pool(self) -> None:
        self.tell("create", "other")
        self.tell("block", "work", "of work")
        self.tell("block", "other", "of other")
        self.see("#workers td", "of work")
        self.hold("GET pools/work/dump")
        self.await_held()
        self.choose("other")
        self.see("#workers td", "of other")
        self.hold("GET pools/other/dump")  # So that no newer one can cover a mistake.
        self.release("GET pools/work/dump")
        self.assertEqual(self.browser.read("#workers td:nth-child(3)"), ["of other"])


class PageWithAToken(PageTest):
    token = "page-token"

    def sign_in(self, token: str) -> None:
        self.browser.type("[name=token]", token)
        self.browser.click("#sign-in button")

    def test_it_asks_for_the_token(self) -> None:
        self.see("#status", "Not connected")
        self.sign_in("a-guess")
        self.see("#status", "The token is wrong")
        self.assertEqual(self.browser.read("#sign-in output"), ["The token is wrong"])
        self.assertEqual(self.invalid_fields(), ["token"])
        self.assertEqual(self.browser.read("#pool"), [])
        self.sign_in(self.token)
        self.see("#max_threads", "2")
        self.resize(max_threads="3")
        self.see("#max_threads", "3")
        self.browser.command("POST", "/refresh", {})
        self.see("#max_threads", "3")

    def test_a_new_token_is_asked_for_and_edits_are_kept(self) -> None:
        self.see("#status", "Not connected")
        self.sign_in(self.token)
        self.see("#settings-pool", "work")
        self.enter(max_threads="7")
        self.token = "next-token"
        self.restart_fixture()
        self.see("#status", "The token is wrong")
        self.assertEqual(self.browser.read("#pool, nav button"), [])

        self.hold("GET pools")
        self.await_held()
        self.sign_in(self.token)
        self.release("GET pools")  # It refuses the old token, and says nothing of the new one.
        self.assertNotEqual(self.browser.read("#status"), ["The token is wrong"])
        self.see("#outcome", "Not applied yet")
        self.assertEqual(self.field("max_threads"), "7")


if __name__ == "__main__":
    unittest.main()
