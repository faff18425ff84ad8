"""The live page shows what was measured, and nothing else."""

import re
import signal
import unittest

from harness import AWKWARD_NAME, eventually
from page import CUT_SHORT, PageTest


class Figures(PageTest):
    def strokes(self) -> str:
        """The line of busy threads: M for a sample that starts a piece, and L for one joined to the last."""
        return re.sub("[^ML]", "", self.browser.read("#charts svg path.first", "element.getAttribute('d')")[0])

    def await_break(self, disturb) -> None:
        eventually(lambda: self.strokes().endswith("L"), "a line")
        self.hold("GET pools")
        self.await_held()
        self.release("GET pools")
        before = self.strokes()
        disturb()
        eventually(lambda: "M" in self.strokes()[len(before):], "a new piece of line")

    def test_charts_break_at_a_restart_and_at_a_new_pool_of_the_same_name(self) -> None:
        # No counter goes back, since the pools are idle.
        self.await_break(self.restart_fixture)
        self.await_break(lambda: (self.tell("destroy", "work"), self.tell("create", "work")))
        self.assertGreaterEqual(self.strokes().count("M"), 3)

    def test_charts_break_at_an_outage_and_give_no_rate_across_it(self) -> None:
        eventually(lambda: self.strokes().endswith("L"), "a line")
        self.hold("GET pools")
        self.await_held()
        before = self.strokes()
        self.tell("run", "work")
        self.browser.run("network.release('GET pools', true); network.holding.add('GET pools')")
        self.await_held()
        self.assertRegex(self.text("#age"), r"Figures are \d+ s old")
        self.browser.run("network.release('GET pools'); network.holding.add('GET pools')")
        self.assertEqual(self.strokes(), before + "M")
        self.assertEqual(self.browser.read("#completed, #run_time_p99"), ["–", "–"])

    def test_a_frozen_server_is_not_live_and_its_figures_have_an_age(self) -> None:
        eventually(lambda: self.strokes().endswith("L"), "a line")
        self.fixture.send_signal(signal.SIGSTOP)
        try:
            self.see("#status", "Waiting for the server")  # Which is said only before the request times out.
            self.assertRegex(self.text("#age"), r"Figures are \d+ s old")
            self.assertEqual(self.tab_note("work"), "unknown")
            first, before = self.text("#age"), self.strokes()
            eventually(lambda: self.text("#age") != first, "the age to grow")
            self.assertRegex(self.text("#summary"), r"\d+ s old")
        finally:
            self.fixture.send_signal(signal.SIGCONT)
        self.see("#status", "Live")
        self.assertEqual((self.text("#age"), self.strokes()[len(before)]), ("", "M"))

    def test_tasks_that_ran_in_their_caller_are_not_refusals(self) -> None:
        self.patch({"on_full": "caller_runs", "queue_capacity": 0})
        for _ in range(2):
            self.tell("block", "work", "stuck")

        def shows_them() -> list[str] | None:
            self.tell("submit", "work", "own")
            figures = self.browser.read("#ran_in_caller, #rejected")
            return None if figures[0] in ("0", "–") else figures

        self.assertEqual(eventually(shows_them, "tasks in their caller")[1], "0")
        self.see("#charts small", "per second; 0 in all")

    def test_tabs_show_which_pool_is_in_trouble(self) -> None:
        for name, waiting in (("refuser", 8), ("staller", 1)):
            self.tell("create", name)
            for _ in range(2):
                self.tell("block", name, "stuck")
            for _ in range(waiting):
                self.tell("submit", name, "waiting")
        eventually(lambda: self.tab_note("refuser") == "full", "a full queue")
        places = self.browser.read("nav button", "element.offsetLeft")
        eventually(lambda: self.tell("submit", "refuser", "more") and self.tab_note("refuser") == "refusing", "it")
        eventually(lambda: self.tab_note("staller") == "stalled", "a stall")
        self.assertEqual(self.browser.read("nav button:not(.trouble)"), ["work"])
        self.assertEqual(self.browser.read("nav button", "element.offsetLeft"), places)

    def test_a_long_queue_that_moves_is_not_ok(self) -> None:
        self.tell("create-backlogged", "slow")
        eventually(lambda: self.tab_note("slow") == "backlogged", "a backlog")
        self.choose("slow")
        self.see_part("#why.bad", "more than has finished")

    def test_one_failure_is_not_trouble_but_more_are(self) -> None:
        self.await_poll()
        self.tell("fail", "work")
        self.see_part("#charts", "1 tasks in all")
        self.assertEqual(self.tab_note("work"), "ok")
        eventually(lambda: self.tell("fail", "work") and self.tab_note("work") == "failing", "failures")

    def test_long_times_are_in_larger_units(self) -> None:
        self.tell("daily", "work", "backup")
        self.see("td", "every 24 h")
        self.see("td", "in 24 h")
        script = "return import('./format.js').then(({duration}) => arguments[0].map(duration))"
        self.assertEqual(self.browser.run(script, [2e-6, 0.0655, 90, 150, 5400, 604800]),
                         ["2 µs", "65.5 ms", "90 s", "2.5 min", "90 min", "7 d"])

    def test_a_selection_in_a_table_lasts(self) -> None:
        self.tell("create-fair", "shared", "tenant")
        self.tell("block-for-tenant", "shared", "tenant")
        self.tell("block", "work", "stuck")
        for pool, body, note, word in (("work", "#workers", "#summary", "stuck"),
                                       ("shared", "#tenants", "#tenants-note", "tenant")):
            self.choose(pool)
            self.see(f"{body} td", word)
            selected = self.browser.run("getSelection().selectAllChildren(document.querySelector(arguments[0]));"
                                        "return String(getSelection())", f"{body} tr")
            self.tell("block-for-tenant", "shared", "tenant")
            self.await_poll(f"GET pools/{pool}/dump")
            self.assertIn(word, selected)
            self.assertEqual(self.browser.run("return String(getSelection())"), selected)
            self.assertIn("paused", self.text(note))
            self.browser.run("getSelection().removeAllRanges()")
        self.see("#tenants td:nth-child(4)", "2")

    def test_a_pool_without_timing_shows_no_times(self) -> None:
        self.tell("create-unbounded", "plain")
        self.choose("plain")
        self.tell("run", "plain")
        self.tell("block", "plain", "stuck")
        self.see("#workers td", "stuck")
        self.see_part("#charts", "100 tasks in all")
        self.assertEqual(self.browser.read("#charts small").count("needs pool_options::timing"), 2)
        self.assertEqual(self.browser.read("[id$=_p50], [id$=_p99], #workers .running td:nth-child(4)"), ["–"] * 5)
        self.assertEqual(self.browser.read("#charts :nth-child(n+5) path", "element.getAttribute('d')"), [""] * 4)

    def test_nothing_is_cut_short_on_a_narrow_screen(self) -> None:
        long_name = "a_pool_whose_name_is_far_too_long_for_a_telephone_to_show_on_one_line"
        self.tell("create", long_name)
        self.tell("block", long_name, "make a thumbnail")
        self.tell("block", long_name, long_name)
        self.tell("create-fair", "shared", AWKWARD_NAME)
        self.addCleanup(self.browser.devtools, "Emulation.clearDeviceMetricsOverride")
        for pool, cells, text in ((long_name, "#workers td", long_name), ("shared", "#tenants td", AWKWARD_NAME)):
            self.choose(pool)
            self.see(cells, text)
            for width in (390, 700, 1000):
                self.browser.devtools("Emulation.setDeviceMetricsOverride", width=width, height=844,
                                      deviceScaleFactor=1, mobile=True)
                self.assertEqual(self.browser.run(CUT_SHORT, width), [], width)
                self.assertEqual(self.browser.run("return document.documentElement.scrollWidth"), width)


if __name__ == "__main__":
    unittest.main()
