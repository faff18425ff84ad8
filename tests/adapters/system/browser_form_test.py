"""The live page's form applies what the operator meant, and says truly what became of it."""

import unittest

from harness import eventually
from page import ENTER, PageTest

PATCH = "PATCH pools/work"
LOST = "The pool has restarted, and the change is lost"


class Form(PageTest):
    def test_a_field_that_was_restored_is_not_sent(self) -> None:
        self.enter(max_threads="5")
        self.patch({"max_threads": 16})
        self.see("#notes", "Max threads is now 16 on the server.")
        self.enter(max_threads="2")
        self.resize(keep_alive="7")
        self.see("#outcome", "Applied")
        self.assertEqual(self.patches(), [("pools/work", {"keep_alive": 7})])
        self.assertEqual(self.field("max_threads"), "16")

    def test_a_poll_leaves_the_focused_field_alone(self) -> None:
        self.enter(max_threads="")  # Selects what is there.
        self.patch({"max_threads": 16, "keep_alive": 5})
        self.see("#max_threads", "16")
        self.assertEqual((self.field("max_threads"), self.field("keep_alive")), ("2", "5"))
        self.browser.press("12" + ENTER)
        self.see("#outcome", "Applied")
        self.assertEqual(self.get("/pools/work").json["max_threads"], 12)

    def test_retyping_what_the_focused_field_still_shows_is_sent(self) -> None:
        self.enter(max_threads="5" + ENTER)
        self.see("#outcome", "Applied")
        for undo in (self.restart_fixture, lambda: self.patch({"max_threads": 2})):
            undo()
            self.see("#notes", "Max threads is now 2 on the server.")
            self.assertEqual(self.field("max_threads"), "5")
            self.enter(max_threads="5" + ENTER)
            self.see("#outcome", "Applied")
            self.assertEqual(self.get("/pools/work").json["max_threads"], 5)

    def test_a_focused_list_follows_the_server(self) -> None:
        self.browser.run("document.querySelector('[name=grow]').focus()")
        self.patch({"grow": "eager", "max_threads": 3})
        self.see("#max_threads", "3")
        self.assertEqual(self.field("grow"), "eager")

    def test_an_edit_that_another_change_matched_does_not_come_back(self) -> None:
        self.tell("create", "other")
        for leave in (False, True):
            self.enter(max_threads="16")
            if leave:
                self.choose("other")
            for value in (16, 8):
                self.patch({"max_threads": value})
                self.await_poll()
            if leave:
                self.choose("work")
            self.resize(keep_alive=str(7 + leave))
            self.see("#outcome", "Applied")
            self.assertEqual(self.patches()[-1], ("pools/work", {"keep_alive": 7 + leave}))

    def test_the_fields_at_fault_are_marked(self) -> None:
        self.enter(max_threads="4", keep_alive="soon" + ENTER)
        self.assertEqual(self.invalid_fields(), ["keep_alive"])
        self.enter(keep_alive="5", core_threads="9")
        self.assertEqual(self.invalid_fields(), [])
        self.browser.press(ENTER)
        self.see("#outcome", "core_threads (9) is above max_threads (4)")
        self.assertEqual(self.invalid_fields(), ["core_threads", "max_threads"])

    def test_each_pool_keeps_its_own_edits(self) -> None:
        self.tell("create", "other")
        self.enter(max_threads="7")
        self.choose("other")
        self.assertEqual((self.field("max_threads"), self.tab_note("work")), ("2", "ok, edited"))
        self.resize(keep_alive="9")
        self.see("#outcome", "Applied")
        self.assertEqual(self.patches(), [("pools/other", {"keep_alive": 9})])

        self.enter(max_threads="1")
        self.browser.command("POST", "/back", {})
        self.see("#settings-pool", "work")
        self.browser.press("2" + ENTER)  # The rest of a number that was meant for the other pool.
        self.assertEqual((self.field("max_threads"), len(self.patches())), ("7", 1))

    def test_leaving_asks_first_unless_edits_are_reverted(self) -> None:
        asks = "return !dispatchEvent(new Event('beforeunload', {cancelable: true}))"
        self.enter(max_threads="7")
        self.assertTrue(self.browser.run(asks))
        self.browser.click("#revert")
        self.assertEqual((self.field("max_threads"), self.text("#outcome")), ("2", ""))
        self.assertFalse(self.browser.run(asks))

    def test_a_late_answer_stays_with_its_pool(self) -> None:
        self.tell("create", "other")
        for core, outcome in (("3", "core_threads (3) is above max_threads (2)"), ("1", "Applied")):
            self.hold(PATCH)
            self.resize(core_threads=core)
            self.await_held()
            self.choose("other")
            self.release(PATCH)
            self.assertEqual((self.text("#outcome"), self.field("core_threads")), ("", "2"))
            self.choose("work")
            self.assertEqual((self.text("#outcome"), self.field("core_threads")), (outcome, core))

    def test_a_late_answer_leaves_newer_typing_alone(self) -> None:
        self.hold(PATCH)
        self.resize(max_threads="5")
        self.await_held()
        self.enter(max_threads="2" + ENTER, keep_alive="9")  # Back to what it was, which is a change by now.
        self.release(PATCH)
        self.assertEqual((self.field("max_threads"), self.field("keep_alive")), ("2", "9"))
        self.assertEqual((self.text("#outcome"), len(self.patches())), ("Not applied yet", 1))
        self.resize()
        self.see("#outcome", "Applied")
        self.assertEqual(self.patches()[1], ("pools/work", {"max_threads": 2, "keep_alive": 9}))

    def test_a_poll_from_before_a_change_does_not_undo_it_on_the_form(self) -> None:
        self.hold("GET pools")
        self.await_held()
        self.resize(max_threads="5")
        self.see("#outcome", "Applied")
        self.release("GET pools")
        self.assertEqual((self.text("#outcome"), self.field("max_threads")), ("Applied", "5"))

    def test_a_doubtful_number_is_not_sent(self) -> None:
        whole = "must be a whole number, in digits alone"
        mistakes = [
            ("max_threads", "10.000", f'Max threads "10.000" {whole}'),
            ("max_threads", "2.5", whole),
            ("max_threads", "\ue003", whole),  # Backspace, which leaves it empty.
            ("core_threads", "-1", whole),
            ("queue_capacity", "1,5", f'{whole}, or "unbounded"'),
            ("queue_capacity", "9007199254740993", 'must be a smaller number, or "unbounded"'),
            ("keep_alive", "10.000", "could be read two ways: write 10000 or 10"),
            ("keep_alive", "1,234", "could be read two ways: write 1234 or 1.2340"),
            ("keep_alive", "1,5", 'such as 90 or 1.5, or "never"'),
            ("keep_alive", "99999999999", 'must be a smaller number, or "never"'),
            ("keep_alive", "0.0000000001", "has more digits than can be kept"),
        ]
        for name, text, message in mistakes:
            with self.subTest(name=name, text=text):
                self.enter(**{name: text + ENTER})
                self.assertIn(message, self.text("#outcome.bad"))
                self.browser.click("#revert")
        self.assertEqual(self.patches(), [])

    def test_unbounded_and_never_are_offered_and_other_values_are_exact(self) -> None:
        self.assertEqual(self.browser.read("#settings label small"), ['tasks, or "unbounded"', 'seconds, or "never"'])
        for typed, wanted in ((("Unbounded", "never"), ["unbounded", "never"]), (("010", "0.250"), [10, 0.25])):
            self.resize(queue_capacity=typed[0], keep_alive=typed[1])
            self.see("#outcome", "Applied")
            pool = self.get("/pools/work").json
            self.assertEqual([pool["queue_capacity"], pool["keep_alive"]], wanted)
        self.tell("create-vast", "vast")
        self.choose("vast")
        self.assertEqual(self.field("queue_capacity"), str(self.get("/pools/vast").json["queue_capacity"]))

    def test_applied_is_shown_only_while_it_is_true(self) -> None:
        self.resize(max_threads="5")
        self.see("#outcome", "Applied")
        self.enter(max_threads="6")
        self.assertEqual(self.text("#outcome"), "Not applied yet")
        self.hold(PATCH)
        self.resize()
        self.await_held()
        self.assertEqual(self.text("#outcome"), "Applying…")
        self.release(PATCH)
        self.assertEqual(self.text("#outcome"), "Applied")
        self.patch({"max_threads": 7})
        self.see("#outcome", "Changed since, from elsewhere")

    def test_a_change_that_a_restart_lost_is_reported(self) -> None:
        self.resize(max_threads="5")
        self.see("#outcome", "Applied")
        self.restart_fixture()
        self.see("#outcome.bad", LOST)
        self.assertEqual(self.field("max_threads"), "2")

    def test_an_answer_that_a_restart_overtook_is_not_believed(self) -> None:
        self.hold(PATCH)
        self.resize(max_threads="5")
        self.await_held()
        self.restart_fixture()
        self.await_poll()
        self.release(PATCH)
        self.assertEqual(self.text("#outcome"), LOST)

    def test_a_lost_answer_is_doubted_until_a_poll_settles_it(self) -> None:
        self.hold("GET pools")
        self.await_held()
        self.hold(PATCH)
        self.resize(max_threads="5")
        self.await_held(2)
        self.release(PATCH, lost=True)
        self.assertEqual(self.text("#outcome"), "No answer; the change may or may not have been made")
        self.release("GET pools")
        self.see("#outcome", "Applied")

    def test_raising_only_the_maximum_is_said_to_start_no_worker(self) -> None:
        self.enter(max_threads="8")
        self.assertIn("starts no worker", self.text("#notes"))
        self.resize()
        self.see("#outcome", "Applied")
        self.assertIn("starts no worker", self.text("#notes"))
        self.resize(core_threads="4", max_threads="9")
        eventually(lambda: (self.text("#outcome"), self.text("#notes")) == ("Applied", ""), "no warning")


if __name__ == "__main__":
    unittest.main()
