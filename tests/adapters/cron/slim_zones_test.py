"""Compiles the zone database both ways. Each zone must give what Python's zoneinfo does, or be slim and refused.

Usage: slim_zones_test.py CRON_TIMES ZIC TZDATA_ZI
"""

import os
import subprocess
import sys
import tempfile
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

# Two years from each: the present, the end of a fat file's list of changes, and far beyond it.
STARTS, DAYS = (date(2025, 1, 1), date(2037, 1, 1), date(2100, 1, 1)), 730


def noon(day, zone):
    return int(datetime.combine(day, time(12), zone).timestamp())


def verdict(program, directory, name):
    with open(Path(directory, name), "rb") as file:
        zone = ZoneInfo.from_file(file)
    lines = "".join(f"{noon(start, zone) - 1} 0 12 * * *\n" for start in STARTS)
    environment = os.environ | {"TZDIR": directory}
    answer = subprocess.run(
        [program, name, str(DAYS)], input=lines, env=environment, capture_output=True, text=True, check=True
    ).stdout
    if "slim" in answer:
        return "refused"
    expected = [str(noon(start + timedelta(days), zone)) for start in STARTS for days in range(DAYS)]
    return "right" if answer.split() == expected else "WRONG"


def main():
    program, zic, source = sys.argv[1:]
    names = [line.split()[1] for line in Path(source).read_text().splitlines() if line.startswith("Z ")]
    failed = False
    for size in ("slim", "fat"):
        zones = {"right": [], "refused": [], "WRONG": []}
        with tempfile.TemporaryDirectory() as directory:
            subprocess.run([zic, "-b", size, "-d", directory, source], check=True)
            for name in names:
                if "/" in name:
                    zones[verdict(program, directory, name)].append(name)
        print(f"{size}: {len(zones['right'])} right, refused {zones['refused']}, wrong {zones['WRONG']}")
        wrongly_refused = [name for name in zones["refused"] if size == "fat" or name == "Europe/Berlin"]
        failed = failed or bool(zones["WRONG"] or wrongly_refused)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
