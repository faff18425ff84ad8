"""Compares next times in UTC with croniter's, and fails on any difference that has no known cause.

Usage: croniter_test.py CRON_TIMES
"""

import collections
import itertools
import random
import subprocess
import sys
import time

from croniter import CroniterBadDateError, croniter

EXPRESSIONS, TIMES_EACH = 3000, 4
MONTHS = ["jan", "Feb", "MAR", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["sun", "Mon", "TUE", "wed", "thu", "fri", "sat"]


def random_field(dice, least, most, names=(), extra=()):
    """Its text, and the numbers that it stands for."""
    if dice.random() < 0.4:
        step = dice.choice([1, 1, dice.randint(2, most // 2)])
        return "*" if step == 1 else f"*/{step}", set(range(least, most + 1, step))

    def word(value):
        return names[value - least] if value - least < len(names) and dice.random() < 0.3 else str(value)

    items, values = [], set()
    for _ in range(dice.randint(1, 3)):
        first = dice.choice([least, most, *(dice.randint(least, most) for _ in range(4))])
        last = dice.choice([first, dice.randint(first, most)])
        step = dice.choice([1, dice.randint(2, 7)]) if last != first else 1
        items.append(word(first) + (f"-{word(last)}" if last != first else "") + (f"/{step}" if step != 1 else ""))
        values.update(range(first, last + 1, step))
    return ",".join(items + [item for item in extra if dice.random() < 0.15]), values


class Case:
    def __init__(self, dice):
        self.start = dice.randrange(946_684_800, 4_200_000_000)
        self.second = random_field(dice, 0, 59)[0] if dice.random() < 0.2 else ""
        self.time = f"{random_field(dice, 0, 59)[0]} {random_field(dice, 0, 23)[0]}"
        if dice.random() < 0.5:  # Once a day, so that the times reach other dates.
            self.time = f"{dice.randrange(60)} {dice.randrange(24)}"
        self.day, self.days = random_field(dice, 1, 31, extra=["L"])
        self.month = random_field(dice, 1, 12, MONTHS)[0]
        self.weekday, self.written_weekdays = random_field(dice, 0, 7, WEEKDAYS)
        self.weekdays = {value % 7 for value in self.written_weekdays}
        if not self.starred() or self.weekday.startswith("*/"):
            self.second = ""  # With six fields these are refused, since Spring reads them otherwise.

    def ours(self):
        return f"{self.second} {self.time} {self.day} {self.month} {self.weekday}"

    def starred(self):
        return self.day.startswith("*") or self.weekday.startswith("*")

    def known_differences(self, ours):
        """Those that could apply, each with how to put the question to croniter so that it does not."""
        if self.starred():
            yield "a day field is */n: Debian needs both day fields, croniter either", {"either": False}
        elif len(self.weekdays) == 7 or len(self.days) == 31:
            yield "a day field lists every day: Debian runs daily, croniter sees a star", {"day": "*", "weekday": "*"}
        elif min(self.days) >= 30:
            yield "no listed month has the day: croniter gives up, though the weekday matches", {"day": "*"}
        if self.second and 7 in self.written_weekdays:
            yield "with seconds, croniter does not read 7 as Sunday", {"weekday": ",".join(map(str, self.weekdays))}
        if "L" in self.day and max(self.days) >= 29:
            yield "L beside a day that the month lacks: croniter skips its last day", {"day": "L"}
        if ours is not None and time.gmtime(ours)[1:3] in ((3, 1), (3, 2)) and max(self.days) >= 30:
            eve = ours - ours % 86400 - 1
            yield "1 or 2 March: croniter steps to 30 or 31 February, and so past it", {"after": eve}

    def ask_croniter(self, after, day=None, weekday=None, either=True):
        """It takes seconds last."""
        text = f"{self.time} {day or self.day} {self.month} {weekday or self.weekday} {self.second}"
        try:
            return int(croniter(text, after, day_or=either).get_next(float))
        except CroniterBadDateError:
            return None

    def causes(self, after, ours):
        """The fewest differences without which croniter gives our answer, or None."""
        known = dict(self.known_differences(ours))
        for count in range(len(known) + 1):
            for chosen in itertools.combinations(known, count):
                question = {"after": after} | {key: value for name in chosen for key, value in known[name].items()}
                if self.ask_croniter(**question) == ours:
                    return chosen
        return None


def main():
    dice = random.Random(1)
    cases = [Case(dice) for _ in range(EXPRESSIONS)]
    lines = "".join(f"{case.start} {case.ours()}\n" for case in cases)
    command = [sys.argv[1], "UTC", str(TIMES_EACH)]
    answers = subprocess.run(command, input=lines, capture_output=True, text=True, check=True).stdout.splitlines()

    tally = collections.Counter()
    for case, answer in zip(cases, answers, strict=True):
        after, found = case.start, set()
        for ours in [None] if "can never match" in answer else map(int, answer.split()):
            causes = case.causes(after, ours)
            if causes is None:
                print(f"{case.ours()!r} after {after}: {ours} here, {case.ask_croniter(after)} in croniter")
            found.update(["UNEXPLAINED"] if causes is None else causes)
            after = ours
        tally.update(found or ["agree"])
    for verdict, count in tally.most_common():
        print(f"{count:5} {verdict}")
    return 1 if tally["UNEXPLAINED"] else 0


if __name__ == "__main__":
    sys.exit(main())
