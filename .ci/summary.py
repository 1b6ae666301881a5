"""Counts the test cases of the last `meson test` in each build folder named, and lists the skips.

A sanitizer report, or a suite that holds no test, counts as a failure. With --strict, so does a
skip that the machine does not excuse.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

from skips import is_expected

SYNTHESIS = re.compile(r"Passing: (\d+) \| Failing: (\d+)")
SKIP = re.compile(r"^\[SKIP\] (.*)$", re.MULTILINE)
UNITTEST_SKIPS = re.compile(r"^OK \(.*skipped=\d+.*\)$", re.MULTILINE)


def count_skips(skips: list[str]) -> Counter[str]:
    unexpected = [skip for skip in skips if not is_expected(skip)]
    for skip in skips:
        print("UNEXPECTEDLY skipped" if skip in unexpected else "skipped", skip)
    return Counter(skipped=len(skips), unexpected=len(unexpected))


def count_suite(name: str, result: str, output: str) -> Counter[str]:
    syntheses = SYNTHESIS.findall(output)
    if not syntheses:
        if result == "SKIP":
            return count_skips([f"{name}: {output.strip()}"])
        inner = count_skips([f"{name}: {line}" for line in UNITTEST_SKIPS.findall(output)])
        return Counter(["passed" if result == "OK" else "failed"]) + inner
    passed, failed = map(int, syntheses[-1])
    skips = [skip for skip in SKIP.findall(output) if not skip.endswith("is disabled")]
    if passed + failed + len(skips) == 0:
        print(f"{name} ran no test")
        failed = 1
    return Counter(passed=passed, failed=max(failed, result != "OK")) + count_skips(skips)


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--strict", action="store_true")
    arguments = parser.parse_args()
    counts = sum(map(count_folder, arguments.folders), Counter[str]())
    if arguments.strict:
        counts["failed"] += counts["unexpected"]
        counts["skipped"] -= counts["unexpected"]
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return int(counts["failed"] > 0 or counts["passed"] + counts["skipped"] == 0)


if __name__ == "__main__":
    sys.exit(main())
