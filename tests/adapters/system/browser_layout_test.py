"""The live page keeps its form still, and its answers in sight."""

import unittest

from harness import eventually
from page import ENTER, PageTest


class Layout(PageTest):
    def form_top(self) -> float:
        return round(self.browser.read("#settings", "element.getBoundingClientRect().top")[0])

    def test_the_form_stays_still_while_the_figures_and_tables_change(self) -> None:
        self.tell("create-fair", "shared", "gold")
        self.choose("shared")
        # Not every browser scrolls to make up for a change above the window.
        self.browser.run("document.documentElement.style.overflowAnchor = 'none'")
        for width, height in ((390, 844), (1280, 800)):
            self.resize_window(width, height)
            self.tell("block", "shared", "a task with a long name " * 5)
            for tenant in ("one", "two", "three"):
                self.tell("block-for-tenant", "shared", tenant)
            self.see_part("#workers", "a long name")
            self.browser.run("document.querySelector('#settings').scrollIntoView(); scrollBy(0, -50)")
            top = self.form_top()
            self.hold("GET pools")  # So that no poll finds the pool gone.
            self.await_held()
            self.tell("destroy", "shared")
            self.tell("create-fair", "shared", "gold")
            self.release("GET pools")
            eventually(lambda: self.browser.read("#workers tr, #gone") == [], "an empty pool")
            self.assertEqual(self.form_top(), top, width)

    def test_the_answer_to_enter_is_in_sight(self) -> None:
        self.resize_window(1280, 800)
        for text, answer in (("many", "must be a whole number"), ("9", "is above max_threads")):
            self.enter(core_threads=text)
            self.browser.run("scrollTo(0, 0)")
            self.browser.press(ENTER)
            self.see_part("#outcome", answer)
            self.assertLessEqual(self.browser.read("#outcome", "element.getBoundingClientRect().bottom")[0], 800)

    def test_the_form_fades_with_the_figures_when_the_server_is_dead(self) -> None:
        def opacities() -> set[str]:
            return set(self.browser.read("main .card", "getComputedStyle(element).opacity"))

        self.see("#status", "Live")
        self.assertEqual(opacities(), {"1"})
        self.tell("destroy-server")
        self.see("#status", "No answer from the server; trying again")
        self.assertEqual(opacities(), {"0.5"})


if __name__ == "__main__":
    unittest.main()
