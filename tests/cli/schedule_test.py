#!/usr/bin/env python3
"""Usage: schedule_test.py HEDDLE. Dumping, editing and using a schedule as a user does."""

import json
import re
import unittest

from command import InFolder

PROBLEM = "-m 64 -n 64 -k 256 --transA T -r bf16_r"
KERNEL = f"{PROBLEM} --tile 64x64x64"
USERS = ["run", "compile", "estimate", "select"]


class Schedules(InFolder):
    def setUp(self) -> None:
        super().setUp()
        self.file = self.folder / "loop.yaml"
        self.file.write_bytes(self.call(f"schedule dump {KERNEL}").stdout)

    def edit(self, pattern: str, replacement: str) -> None:
        self.file.write_text(re.sub(pattern, replacement, self.file.read_text()))

    def test_a_dump_gives_the_same_object_and_an_edit_another(self) -> None:
        own = self.call(f"compile {KERNEL}").stdout
        self.assertEqual(self.call(f"compile {KERNEL} --schedule loop.yaml").stdout, own)
        self.edit("numCodePaths: 1", "numCodePaths: 2")
        edited = self.call(f"compile {KERNEL} --schedule loop.yaml").stdout
        self.assertNotEqual(edited, own)
        self.assertEqual(self.call(f"compile {KERNEL} --schedule .").stdout, edited)

    def test_the_loop_of_a_problem_whose_factors_are_repacked(self) -> None:
        ragged = "-m 4095 -n 4097 -k 4093 --transA T -r bf16_r --tile 128x128x64"
        own = json.loads(self.call(f"compile {ragged} --emit asm --json").stdout)
        self.assertGreater(own["launches"], 1)
        self.assertIn("v_mfma", own["text"])
        self.call(f"schedule dump {ragged} -o loop.yaml")
        scheduled = self.call(f"compile {ragged} --emit asm --schedule loop.yaml").stdout
        self.assertEqual(scheduled.decode(), own["text"])

    def test_each_command_uses_it(self) -> None:
        self.edit(r"vlcnt: \d+", "vlcnt: 0")
        for command in ["run", "select"]:
            answer = json.loads(
                self.call(f"{command} {PROBLEM} --schedule loop.yaml --json").stdout
            )
            self.assertEqual(answer["schedule"], "loop.yaml")
            self.assertIn("64x64x64", answer["kernel_name"])
        own, waiting = (
            json.loads(self.call(f"estimate {KERNEL} -k 4096 --split-k 1 {more} --json").stdout)
            for more in ["", "--schedule loop.yaml"]
        )
        self.assertGreater(waiting["cycles"], own["cycles"])

    def test_an_invalid_one_stops_each_command(self) -> None:
        self.edit(r"vlcnt: \d+", "vlcnt: 99")
        answer = json.loads(self.call("schedule check loop.yaml --json", 1).stdout)
        self.assertEqual((answer["ok"], answer["stream"][:2]), (False, "GR"))
        for command in USERS:
            error = self.call(f"{command} {KERNEL} --schedule loop.yaml", 1).stderr.decode()
            self.assertIn(f"loop.yaml:{answer['line']}: {answer['message']}", error)
            self.assertIn(">>GR", error)

    def test_another_kernel_is_refused_by_a_file_and_noted_by_a_folder(self) -> None:
        for command in USERS:
            line = f"{command} {KERNEL} --transB T --schedule"
            self.assertIn(b"meant for another kernel", self.call(f"{line} loop.yaml", 2).stderr)
            if command != "select":
                self.assertIn(b"no schedule of .", self.call(f"{line} .").stderr)


if __name__ == "__main__":
    unittest.main()
