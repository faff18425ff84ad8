"""A real Prometheus scrapes the server, and promtool judges the metrics and the alert rules."""

import re
import unittest
from pathlib import Path

from harness import AWKWARD_NAME, RULES, AdminTest, eventually


class Prometheus(AdminTest):
    token = "scrape-token"

    def setUp(self) -> None:
        super().setUp()
        self.tell("create", AWKWARD_NAME)
        self.tell("create-unbounded", b"bad\xff")
        self.tell("create-limiter", AWKWARD_NAME)
        self.tell("create", "upkeep")
        for name in (AWKWARD_NAME, AWKWARD_NAME, b"bad\xfe", b"bad\xff", ""):
            self.tell("daily", "upkeep", name)
        self.tell("daily-ending", "upkeep", "doomed")
        self.tell("run", "work")
        self.metrics = self.get("/metrics", Authorization=f"Bearer {self.token}").text

    def test_promtool_accepts_the_metrics(self) -> None:
        self.assertIn("millrace_queue_wait_seconds_bucket", self.metrics)
        self.assertIn("millrace_limiter_in_use", self.metrics)
        samples = [line.rpartition(" ")[0] for line in self.metrics.splitlines() if line.startswith("millrace_periodic")]
        self.assertEqual((len(samples), len(set(samples))), (4 * 9, 4 * 9))
        self.promtool("check", "metrics", given=self.metrics)

    def test_the_rules_are_valid_and_fire_when_they_should(self) -> None:
        self.promtool("check", "rules", RULES)
        self.promtool("test", "rules", *Path(__file__).parent.glob("*alerts_test.yml"))
        for metric in re.findall(r"millrace_\w+", RULES.read_text()):
            self.assertIn(f"\n{metric}{{", self.metrics)

    def test_prometheus_scrapes_and_answers_queries(self) -> None:
        query = self.start_prometheus(self.port, authorization={"credentials": self.token})
        completed = eventually(lambda: query('millrace_tasks_completed_total{pool!="upkeep"}'), "the first scrape")
        self.assertEqual(completed, {"work": 100, AWKWARD_NAME: 0, "bad\ufffd": 0})
        pending = 'ALERTS{alertname="MillracePeriodicTaskNotSucceeding",task="doomed",cause="ended"}'
        eventually(lambda: query(pending) == {"upkeep": 1}, "the alert")
        self.tell("run", "work")
        eventually(lambda: query("millrace_run_time_seconds_count")["work"] == 200, "a later scrape")
        self.assertGreater(query("histogram_quantile(0.99, millrace_queue_wait_seconds_bucket)")["work"], 0)


if __name__ == "__main__":
    unittest.main()
