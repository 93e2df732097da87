#!/usr/bin/env python3
"""usage: timeline.py RULES JOB 'ALERT...' STEP...

Prints a test for `promtool test rules`: those alerts, and no others, fire at some time on one machine
that is scraped each minute. A step is PAGE:MINUTES, where PAGE is a file that numatop wrote, "down"
for a failed scrape, or "gone" for no target. A page's time of day moves on with the minutes, unless
the step ends in ":frozen".
"""
import json
import sys
from pathlib import Path

CLOCK = "numatop_interval_end_timestamp_seconds"


def scrape(page: str) -> dict[str, str]:
    if page in ("down", "gone"):
        return {"up{}": "0"} if page == "down" else {}
    lines = Path(page).read_text().splitlines()
    return {"up{}": "1"} | dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))


def scrapes(steps: list[str]) -> list[dict[str, str]]:
    minutes: list[dict[str, str]] = []
    for step in steps:
        page, count, *frozen = step.split(":")
        start = len(minutes)
        for minute in range(start, start + int(count)):
            now = str(60 * (start if frozen else minute))
            minutes.append({name: now if name.startswith(CLOCK) else value for name, value in scrape(page).items()})
    return minutes


def main(rules: str, job: str, alerts: str, *steps: str) -> None:
    minutes = scrapes(list(steps))
    series = [
        {
            "series": name.replace("{", f'{{job="{job}",instance="db7",', 1),
            "values": " ".join(minute.get(name, "stale") for minute in minutes),
        }
        for name in set().union(*minutes)
    ]
    check = {
        "expr": 'group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[1d]))',
        "eval_time": f"{len(minutes) - 1}m",
        "exp_samples": [{"labels": f'{{alertname="Numatop{name}"}}', "value": 1} for name in alerts.split()],
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    json.dump({"rule_files": [rules], "tests": [test]}, sys.stdout)


main(*sys.argv[1:])
