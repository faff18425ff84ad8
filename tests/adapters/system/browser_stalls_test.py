"""The live page names the cause of a stall."""

import json
import unittest

from harness import AWKWARD_NAME, eventually
from page import CUT_SHORT, PageTest

# As a client might send it, and as the page shows its start: alone, and within a sentence.
NASTY = AWKWARD_NAME.encode() + b"\xff" + "\u202e".encode() + b"W" * 900
SHOWN = AWKWARD_NAME + "\ufffd\u202eWWW"
QUOTED = json.dumps(AWKWARD_NAME + "\ufffd", ensure_ascii=False)[:-1] + "\\u202eWWW"


class Stalls(PageTest):
    def requests(self, key: str) -> int:
        return self.browser.run("return network.sent.filter(({key}) => key === arguments[0]).length", key)

    def assert_all_is_text_and_fits(self) -> None:
        self.assertEqual(self.browser.read("img"), [])
        for width in (390, 1280):
            self.resize_window(width, 800)
            self.assertEqual(self.browser.run(CUT_SHORT, width), [], width)

    def test_a_healthy_pool_shows_no_empty_table(self) -> None:
        self.see("#summary", "pool state: running")
        self.assertEqual(self.browser.read("#tables .card", "element.id"), ["workers-card"])
        self.assertEqual(self.text("#why"), "No sign of trouble.")

    def test_a_deadlock_shows_on_the_tab_of_a_pool_that_is_not_chosen_and_then_as_a_cycle(self) -> None:
        self.tell("create", "stuck")
        self.tell("deadlock", "stuck", NASTY)
        eventually(lambda: self.tab_note("stuck") == "deadlock", "the deadlock")
        self.assertEqual(self.browser.read("#deadlocks-card"), [])
        self.choose("stuck")
        self.see_part("#why.bad", "in a cycle")
        cycle = self.browser.read("#deadlocks .detail")
        self.assertEqual(len(cycle), 4)
        self.assertNotIn("\u202e", "".join(cycle))
        self.assertRegex("\n".join(cycle), r'waits for "inner" \(#\d+, parent #\d+, key "second".* from \S+fixture.cpp')
        self.assertIn(f'its turn under key "second", held by {QUOTED}', "\n".join(cycle))
        first = self.text("#deadlocks td:nth-child(2)").partition(",")[0]
        self.assertIn(f"({first},", cycle[-1])

        self.assertIn(SHOWN, self.text("#keys td:first-child"))
        self.assertEqual(self.browser.read("#keys td:nth-child(2)"), ["1", "1"])
        self.assertIn(f"tenant {QUOTED}", self.text("#keys td:nth-child(5)"))
        self.assertEqual(self.browser.read("#suspended tr:not(.detail) td:first-child"), ["2"])
        self.assertIn('waits for "inner"', self.text("#suspended .detail"))
        self.assertIn("coroutines: 2", self.text("#summary"))
        self.assert_all_is_text_and_fits()

    def test_a_blocked_worker_says_what_it_waits_for(self) -> None:
        self.tell("block-for-tenant", "work", "acme")
        self.see_part("#workers", 'key "key", tenant "acme"')
        self.tell("wait-for-key", "work", "outer")
        self.see_part("#workers .detail", 'waits for "inner"')
        self.assertRegex(self.text("#workers .detail"), r'which waits for its turn under key "key", held by a task .*acme')

    def test_a_group_of_coroutines_with_many_names_says_so(self) -> None:
        for number in range(40):
            self.tell("suspend", "work", f"request {number}")
        self.see_part("#suspended td:nth-child(2)", ", and other names")
        self.assertRegex(self.text("#suspended-note"), r"and \d+ in other groups")
        self.see_part("#suspended .detail", "waits for something outside the pool")

    def test_periodic_tasks_that_fail_or_have_ended_are_trouble(self) -> None:
        self.tell("daily", "work", "healthy")
        eventually(lambda: "UTC" in self.text("#periodic td:nth-child(6)"), "a success")
        self.tell("daily-ending", "work", "sync")
        self.see("#periodic .detail", 'ended by the error: "sync"')
        self.assertEqual(self.browser.read("#periodic tr:first-child td")[:6],
                         ["sync", "every 24 h", "ended", "1", "1", "never"])
        self.assertEqual(self.tab_note("work"), "periodic failing")
        self.tell("daily", "work", "sync")
        eventually(lambda: self.tab_note("work") == "ok", "its replacement to count")

        self.tell("daily-failing", "work", NASTY)
        self.see_part("#periodic .detail.bad", f"last error: {QUOTED}")
        self.assertEqual(self.tab_note("work"), "periodic failing")
        self.assert_all_is_text_and_fits()

    def test_stacks_are_taken_by_the_button_alone_and_stay_with_their_pool(self) -> None:
        self.tell("create-with-stacks", "traced", AWKWARD_NAME)
        self.choose("traced")
        self.browser.click("#take-stacks")
        self.see("#stacks td", "No worker was busy.")
        self.tell("block", "traced", "stuck")
        self.browser.click("#take-stacks")
        self.see("#stacks td", "stuck")
        self.await_poll("GET pools/traced/dump")
        self.assertEqual(self.browser.read("#stacks .detail"), [f"{AWKWARD_NAME} at app/main.cpp:42", "unknown function"])
        self.assertEqual(self.requests("GET pools/traced/dump?stacks=1"), 2)
        self.assert_all_is_text_and_fits()

        self.hold("GET pools/traced/dump?stacks=1")
        self.browser.click("#take-stacks")
        self.await_held()
        self.choose("work")
        self.release("GET pools/traced/dump?stacks=1")
        self.assertEqual(self.browser.read("#stacks-card"), [])
        self.tell("block", "work", "stuck")
        self.browser.click("#take-stacks")
        self.see_part("#stacks", "needs pool_options::stacks")
        self.browser.click("#hide-stacks")
        self.assertEqual(self.browser.read("#stacks-card"), [])

    def test_dumps_are_rationed(self) -> None:
        self.browser.run("""
          network.edit = (key, text) => key !== "GET pools" ? text : JSON.stringify(
            JSON.parse(text).map((pool) => ({ ...pool, coroutines: pool.name === "vast" ? 1e7 : 0 })));""")
        self.tell("create", "vast")
        self.choose("vast")
        self.see("#summary", "pool state: running")
        before = self.requests("GET pools/work/dump"), self.browser.run("return performance.now()")
        for _ in range(4):
            self.await_poll()
        self.assertEqual(self.requests("GET pools/vast/dump"), 1)
        dumps = self.requests("GET pools/work/dump") - before[0]
        self.assertLessEqual(dumps, 1 + (self.browser.run("return performance.now()") - before[1]) / 5000)

    def test_limiters_are_shown_even_without_a_pool(self) -> None:
        self.tell("create-limiter", AWKWARD_NAME)
        row = [AWKWARD_NAME, "3", "8", "0", "1", "0", "0", "0"]
        eventually(lambda: self.browser.read("#limiters td") == row, "the limiter")
        self.assert_all_is_text_and_fits()
        self.tell("destroy", "work")
        self.see("#gone-name", "work")
        self.assertEqual(self.browser.read("#limiters td"), row)


if __name__ == "__main__":
    unittest.main()
