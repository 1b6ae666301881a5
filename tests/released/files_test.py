#!/usr/bin/env python3
"""Usage: files_test.py HEDDLE. Released schedule and graph files load whole and take effect."""

import json
import re
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path
from typing import Any

from main_loop import Schedule, accumulators, instruction_kinds, main_loops

HEDDLE = sys.argv.pop(1)
HERE = Path(__file__).parent
SCHEDULES = sorted(HERE.glob("schedules/*.yaml"))
GRAPHS = sorted(HERE.glob("graphs/*.yaml"))


def heddle(*words: object) -> str:
    run = subprocess.run([HEDDLE, *map(str, words)], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def heddle_json(*words: object) -> dict[str, Any]:
    return dict(json.loads(heddle(*words, "--json")))


def loops_with(schedule: Schedule) -> list[list[str]]:
    problem = schedule.options(m=512, n=512, k=2048)
    return main_loops(heddle("compile", *problem, "--schedule", schedule.path, "--emit", "asm"))


class Schedules(unittest.TestCase):
    def test_are_valid(self) -> None:
        self.assertGreater(len(SCHEDULES), 10)
        for path in [*SCHEDULES, HERE / "tensilelite_schedule.yaml"]:
            with self.subTest(path.name):
                self.assertTrue(heddle_json("schedule", "check", path)["ok"])

    def test_each_code_path_follows_its_file(self) -> None:
        for schedule in map(Schedule, SCHEDULES):
            with self.subTest(schedule.path.name):
                loops = loops_with(schedule)
                self.assertEqual(len(loops), schedule.path_count)
                for path, loop in enumerate(loops):
                    self.expect_order(instruction_kinds(loop), schedule.instruction_kinds(path))

    def expect_order(self, found: list[str], listed: list[str]) -> None:
        """Address arithmetic and hazards add vector instructions and nops to the file's."""
        free = ("vector", "s_nop")
        self.assertEqual(
            [kind for kind in found if not kind.startswith(free)],
            [kind for kind in listed if not kind.startswith(free)],
        )
        rest = iter(found)
        self.assertTrue(all(kind in rest for kind in listed), "a pack or nop is out of place")

    def test_mfmas_are_reordered(self) -> None:
        plain = Schedule(HERE / "schedules/bf16_tn_128x128x64.yaml")
        edited = Schedule(HERE / "schedules/bf16_tn_128x128x64_edited.yaml")
        usual, found = (loops_with(schedule)[0] for schedule in (plain, edited))
        self.assertNotEqual(accumulators(found), accumulators(usual))
        self.assertEqual(accumulators(found), accumulators(usual, edited.numbers("mfmaReorder")))

    def test_give_right_results(self) -> None:
        for schedule in map(Schedule, SCHEDULES):
            tile_m, tile_n, tile_k = schedule.numbers("tile")
            for m, steps in (tile_m, 8), (tile_m + 32, 1):
                with self.subTest(schedule.path.name, steps=steps):
                    problem = schedule.options(m=m, n=tile_n, k=steps * tile_k)
                    how = "--device", "emu", "--initialization", "rand_int"
                    run = heddle_json("run", *problem, *how, "--schedule", schedule.path)
                    self.assertEqual((run["ok"], run["warnings"]), (True, []))


def entries(text: str, key: str) -> list[str]:
    block = re.search(rf"^{key}:\n((?:  .*\n)*)", text, re.MULTILINE)
    assert block, key
    return [line.strip().removeprefix("- ") for line in block[1].splitlines()]


def structure(path: Path) -> tuple[list[str], Counter[str]]:
    text = path.read_text()
    return [node.split(":")[0] for node in entries(text, "nodes")], Counter(entries(text, "edges"))


def structure_read(path: Path, *options: str) -> tuple[list[str], Counter[str]]:
    graph = heddle_json("graph", path, *options)
    return graph["nodes"], Counter(f"[{', '.join(map(str, edge))}]" for edge in graph["edges"])


class Graphs(unittest.TestCase):
    def test_are_read_whole(self) -> None:
        self.assertGreater(len(GRAPHS), 4)
        for path in GRAPHS:
            with self.subTest(path.name):
                self.assertEqual(structure_read(path), structure(path))
                text, written = path.read_text(), heddle("graph", path)
                for key in "nodes", "operations", "coordinates":
                    for entry in entries(text, key):
                        self.assertIn(entry, written)

    def test_simplify_as_they_did(self) -> None:
        for path in GRAPHS:
            with self.subTest(path.name):
                simplified = path.with_name(path.name.replace("order-memory", "simplify"))
                self.assertEqual(structure_read(path, "--pass", "simplify"), structure(simplified))


if __name__ == "__main__":
    unittest.main()
