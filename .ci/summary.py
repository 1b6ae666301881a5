"""Counts the test cases of the last `meson test` in each build folder named, and lists the skips.

A sanitizer report, or a suite that holds no test, counts as a failure.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

SYNTHESIS = re.compile(r"Passing: (\d+) \| Failing: (\d+)")
SKIP = re.compile(r"^\[SKIP\] (.*)$", re.MULTILINE)
MESON_OUTCOMES = {"OK": "passed", "SKIP": "skipped"}


def count_suite(name: str, result: str, output: str) -> Counter[str]:
    syntheses = SYNTHESIS.findall(output)
    if not syntheses:
        if result == "SKIP":
            print(f"skipped {name}: {output.strip()}")
        return Counter([MESON_OUTCOMES.get(result, "failed")])
    passed, failed = map(int, syntheses[-1])
    skips = [skip for skip in SKIP.findall(output) if not skip.endswith("is disabled")]
    for skip in skips:
        print(f"skipped {skip}")
    if passed + failed + len(skips) == 0:
        print(f"{name} ran no test")
        failed = 1
    return Counter(passed=passed, failed=max(failed, result != "OK"), skipped=len(skips))


def count_folder(folder: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in (folder / "meson-logs/testlog.json").read_text().splitlines():
        entry = json.loads(line)
        output = entry["stdout"] + entry.get("stderr", "")
        counts += count_suite(entry["name"], entry["result"], output)
    for report in sorted(folder.glob("sanitizer-reports/*")):
        text = report.read_text(errors="replace")
        if "SUMMARY:" in text:
            print(text)
            counts["failed"] += 1
    return counts


def main() -> int:
    counts: Counter[str] = Counter()
    for folder in sys.argv[1:]:
        counts += count_folder(Path(folder))
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return int(counts["failed"] > 0 or counts["passed"] + counts["skipped"] == 0)


if __name__ == "__main__":
    sys.exit(main())
