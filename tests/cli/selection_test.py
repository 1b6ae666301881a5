#!/usr/bin/env python3
"""Usage: selection_test.py HEDDLE FAKE_HIP_FOLDER. Tests logic, select, bench and tune."""

import json
import math
import os
import signal
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

from command import HEDDLE, InFolder

FAKE_HIP = str(Path(sys.argv.pop(1)).resolve())
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
VERSION_1 = Path(__file__).resolve().parent / "version1"
LAYER = "-m 4096 -k 4096 --transA T -r bf16_r"
SMALL = "-m 96 -n 80 -k 256 --transA T -r bf16_r"


class CommandTest(InFolder):
    def setUp(self) -> None:
        super().setUp()
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder)}
        for name in ("logic.yaml", "overrides.csv"):
            self.write(name, (EXAMPLES / name).read_text())

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()

    def start(self, line: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [HEDDLE, *line.split(), "--json"],
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def ask(self, line: str, status: int = 0) -> dict[str, Any]:
        """The command's JSON, with what it printed on standard error as "notes"."""
        process = self.start(line)
        output, notes = process.communicate()
        self.assertEqual(process.returncode, status, notes)
        return {**json.loads(output), "notes": notes}


class Select(CommandTest):
    def test_logic_is_summarised(self) -> None:
        answer = self.ask("logic logic.yaml")
        self.assertEqual((answer["solutions"], answer["rows"]), (2, 2))
        self.assertIn("not library logic", self.ask("logic overrides.csv", 2)["error"])

    def test_another_gpus_logic_can_be_inspected(self) -> None:
        self.write("old.yaml", self.read("logic.yaml").replace("gfx950", "gfx942\nCUCount: 80"))
        line = f"select {LAYER} -n 512 --arch gfx942 --logic old.yaml"
        answer = self.ask(f"{line} --cu-count 80")
        self.assertEqual((answer["solution"], answer["tile"]), (1, "256x256x64"))
        self.assertIsNone(answer["kernel_name"])
        answer = self.ask(line)
        self.assertEqual(answer["source"], "model")
        self.assertIn("80 CUs", answer["passed_over"][0])
        self.ask("select --arch gfx942", 2)

    def test_override_then_logic_then_model(self) -> None:
        line = f"select {LAYER} --logic logic.yaml --override overrides.csv"
        answer = self.ask(f"{line} -n 512")
        self.assertEqual((answer["source"], answer["tile"]), ("override", "128x64x64"))
        self.assertIn("overrides.csv:3: not applied", answer["notes"])
        answer = self.ask(f"{line} -n 8192")
        self.assertEqual((answer["source"], answer["solution"]), ("logic", 1))
        answer = self.ask(f"{line} -n 512 --tile 96x96x64")
        self.assertEqual((answer["source"], answer["tile"]), ("model", "96x96x64"))
        self.assertIn("not the one asked for", answer["passed_over"][0])
        named = self.ask(f"select {LAYER} -n 512 --kernel-name {answer['kernel_name']}")
        self.assertEqual(named["kernel_name"], answer["kernel_name"])

    def test_a_solution_becomes_the_configuration_or_is_passed_over(self) -> None:
        line = f"select {LAYER} -n 16 --logic new.yaml"

        def with_keys(keys: str) -> None:
            self.write("new.yaml", self.read("logic.yaml").replace("DepthU: 128", keys))

        with_keys("DepthU: 64, GlobalSplitU: 4, PrefetchGlobalRead: 3, MIWaveGroup: [4, 1]")
        answer = self.ask(line)
        fields = [answer[key] for key in ("tile", "split_k", "stages", "waves", "mfma")]
        self.assertEqual(fields, ["64x32x64", 4, 3, [4, 1], 16])
        self.assertEqual(self.ask(f"{line} --workspace 0")["solution"], 1)
        for keys, reason in (("LocalSplitU: 2", "LocalSplitU"), ("DepthU: 4096", "4096")):
            with_keys(keys)
            answer = self.ask(line)
            self.assertEqual(answer["solution"], 1)
            self.assertRegex(answer["passed_over"][0], f"solution 0 passed over: .*{reason}")

    def test_prediction_ranks_by_the_model_and_stream_k_needs_workspace(self) -> None:
        logic = self.read("logic.yaml").replace("LibraryType: GridBased", "LibraryType: Prediction")
        self.write("new.yaml", logic)
        line = f"select {LAYER} --logic new.yaml"
        self.assertEqual(self.ask(f"{line} -n 16")["solution"], 0)
        self.write("new.yaml", logic.replace("DepthU: 64", "DepthU: 64, StreamK: 3"))
        for workspace, workgroups in (("1G", 256), ("0", 0)):
            answer = self.ask(f"{line} -n 9000 --workspace {workspace}")
            self.assertEqual((answer["solution"], answer["stream_k"]), (1, workgroups))


class BenchAndTune(CommandTest):
    def test_bench_says_that_it_models(self) -> None:
        self.write("log", f"hipblaslt-bench {SMALL}\n" * 3 + "hipblaslt-bench -m 8 --scaleE\n")
        answer = self.ask("bench --log log -v --device emu", 2)
        self.assertEqual((answer["timing"], answer["failures"]), ("modelled", 1))
        self.assertIn("log:4: --scaleE", answer["notes"])
        (result,) = answer["results"]
        self.assertEqual((result["calls"], result["checked"]), (3, "96x80x256"))
        self.assertAlmostEqual(answer["total_us"], 3 * result["us"], places=4)
        self.assertIn("one log is read", self.ask("bench --log log --log log", 2)["error"])
        pasted = self.ask(f"bench ./hipblaslt-bench {SMALL} --device emu")
        self.assertEqual(pasted["results"][0]["us"], result["us"])

    def test_bench_keeps_a_custom_epilogue(self) -> None:
        plain = self.ask(f"bench {SMALL} --device emu")["results"][0]
        answer = self.ask(f"bench {SMALL} --epilogue x,row:f16,mul,tanh -v --device emu")
        self.assertGreater(answer["results"][0]["us"], plain["us"])

    def test_on_a_gpu_times_are_measured(self) -> None:
        """The fake driver's clock says that every launch takes a millisecond."""
        self.environment["LD_LIBRARY_PATH"] = FAKE_HIP
        answer = self.ask("bench -m 32 -n 32 -k 64 -i 3 -j 1")
        self.assertEqual(answer["results"][0]["copies"], 1 + math.ceil((512 << 20) / 10240))
        self.assertAlmostEqual(answer["results"][0]["gb_per_s"], 10240 / 1e6)
        self.assertEqual((answer["timing"], answer["results"][0]["us"]), ("measured", 1000))
        self.ask("tune -m 32 -n 32 -k 64 -i 1 -j 0 --candidates 2 --rotating 1 -o out")
        self.assertEqual(self.ask("logic out")["libraries"][0]["timing"], "measured")

    def test_tuned_logic_loads_and_keeps_earlier_rows(self) -> None:
        problems = [SMALL, f"{SMALL} --bias_vector --activation_type relu", f"{LAYER} -n 24"]
        winners = []
        for problem in [*problems, SMALL]:
            (result,) = self.ask(f"tune {problem} --candidates 3 --device emu -o out")["results"]
            self.assertLessEqual(result["us"], result["untuned_us"])
            self.assertEqual(result["candidates"], 3)
            winners.append(result["kernel_name"])
        summary = self.ask("logic out")
        self.assertEqual((summary["rows"], summary["libraries"][0]["timing"]), (3, "modelled"))
        for problem, winner in zip(problems, winners[:3], strict=True):
            answer = self.ask(f"select {problem} --logic out")
            self.assertEqual((answer["source"], answer["kernel_name"]), ("logic", winner))

    def expect_chosen(self, problem: str, path: str, kernel_name: str) -> None:
        source = "logic" if "---" in self.read(path) else "override"
        answer = self.ask(f"select {problem} --{source} {path}")
        self.assertEqual(
            (answer["source"], answer["kernel_name"], answer["notes"]),
            (source, kernel_name, ""),
            problem,
        )

    def test_problems_of_one_size_keep_a_result_each(self) -> None:
        details = [
            "",
            "--lda 257",
            "--beta 1",
            "--workspace 0",
            "--alignment 2",
            "--alpha 3",
            "--beta 1 --c_type f32_r",
            "--bias_vector",
            "--scaleA 1",
            "--scaleB 1",
            "--epilogue x,tanh",
            "--epilogue x,matrix,add",
            "--logic-flag Gradient",
        ]
        problems = [f"-m 16 -n 16 -k 256 --transA T -r bf16_r {words}" for words in details]
        for path in ("out.yaml", "out.csv"):
            winners = []
            for i, problem in enumerate(problems):
                line = f"tune {problem} --tile {16 * (i % 4 + 1)}x{16 * (i // 4 + 1)}"
                (result,) = self.ask(f"{line} --candidates 1 --device emu -o {path}")["results"]
                winners.append(result["kernel_name"])
            for problem, winner in zip(problems, winners, strict=True):
                self.expect_chosen(problem, path, winner)
        self.assertTrue(self.read("out.csv").startswith("Heddle Version: 2"))
        answer = self.ask("bench --log out.csv --device emu", 2)
        self.assertEqual(answer["notes"].count("give it as --epilogue"), 2)
        kept = [name for name, words in zip(winners, details, strict=True) if "epi" not in words]
        self.assertEqual([result["kernel_name"] for result in answer["results"]], kept)

    def test_no_problem_is_slower_for_being_tuned_beside_another(self) -> None:
        problem = "-m 64 -n 16 -k 4096 --transA T -r bf16_r"
        details = ["", "--workspace 0", "--lda 4097", "--splitk 64"]
        self.write("log", "".join(f"hipblaslt-bench {problem} {words}\n" for words in details))
        tuned = self.ask("tune --log log --candidates 3 --device emu -o out")["results"]
        self.assertEqual([result["calls"] for result in tuned], [2, 1, 1])
        self.assertGreater(tuned[0]["workspace_bytes"], tuned[1]["workspace_bytes"])
        self.assertIn(f"WorkspaceBytes: {tuned[0]['workspace_bytes']},", self.read("out"))
        again = self.ask("tune --log log --candidates 1 --device emu -o out")["results"]
        loaded = self.ask("bench --log log --logic out --device emu")["results"]
        for first, second, result in zip(tuned, again, loaded[:3], strict=True):
            self.assertEqual((second["us"], result["us"]), (first["us"], first["us"]))
            self.assertLessEqual(result["us"], first["untuned_us"])
        self.expect_chosen(f"{problem} --workspace 32M", "out", tuned[0]["kernel_name"])

    def test_a_result_serves_other_details_unless_they_count_against_it(self) -> None:
        problem = "-m 64 -n 16 -k 16384 --transA T -r bf16_r"
        for path, option in (("out.yaml", "--logic"), ("out.csv", "--override")):
            line = f"tune {problem} --workspace 0 --candidates 1 --device emu -o {path}"
            (result,) = self.ask(line)["results"]
            self.expect_chosen(f"{problem} --workspace 0 --beta 1", path, result["kernel_name"])
            answer = self.ask(f"select {problem} {option} {path}")
            self.assertEqual(answer["source"], "model")
            self.assertIn("tuned with another workspace", answer["passed_over"][0])
            answer = self.ask(f"select {problem} --workspace 0 --alignment 2 {option} {path}")
            self.assertEqual(answer["source"], "model")

    def test_files_of_version_1_take_effect_and_can_be_extended(self) -> None:
        """Heddle 0.1.0 wrote them, and wrote logic under any name."""
        rest = "_w3x1_mfma16_stages{}_split1_stream0_band0"
        small = (SMALL, "heddle_48x48x64" + rest.format(4))
        cube = ("-m 64 -n 64 -k 64", "heddle_48x48x64" + rest.format(3))
        split = (
            "-m 64 -n 32 -k 512 --bias_vector --activation_type relu",
            "heddle_32x32x64_w2x2_mfma16_stages6_split2_stream0_band4",
        )
        for name, path, rows in (
            ("tuned.yaml", "a.yaml", [small, split]),
            ("tuned.yaml", "b.csv", [small, split]),
            ("tuned.csv", "c.csv", [small, cube]),
        ):
            self.write(path, (VERSION_1 / name).read_text())
            for row in rows:
                self.expect_chosen(row[0], path, row[1])
            padded = f"{SMALL} --lda 264"
            line = f"tune {padded} --tile 32x32 --candidates 1 --device emu -o {path}"
            for row in [*rows, (padded, self.ask(line)["results"][0]["kernel_name"])]:
                self.expect_chosen(row[0], path, row[1])

    def test_runs_that_reach_one_file_through_links_take_turns(self) -> None:
        for name in ("real", "a", "b"):
            (self.folder / name).mkdir()
        (self.folder / "a/out").symlink_to("../real/out")
        (self.folder / "b/out").symlink_to(self.folder / "a/out")
        runs = []
        for name, n in (("a", 16), ("b", 17)):
            self.write(
                f"{name}/log",
                "".join(f"hipblaslt-bench -m {m} -n {n} -k 8\n" for m in range(1, 41)),
            )
            runs.append(
                self.start(f"tune --log {name}/log --candidates 1 --device emu -o {name}/out")
            )
        for run in runs:
            run.communicate()
            self.assertEqual(run.returncode, 0)
        self.assertEqual(self.ask("logic real/out")["rows"], 80)
        self.assertTrue((self.folder / "a/out").is_symlink())

    def test_an_override_file_is_written_anew(self) -> None:
        original = (
            "Git Version: 1\n"
            "transA,transB,batch_count,m,n,k,a_type,b_type,c_type,compute_type,us,solution_index\n"
            "T,N,1,96,80,256,bf16_r,bf16_r,bf16_r,f32_r,9.5,77\n"
            "N,N,64,64,1,64,1,0,64,64,64,f16_r,f16_r,f32_r,752\n"
        )
        self.write("theirs", original)
        for output in ("ours", "ours", "theirs"):
            self.assertEqual(self.read("theirs"), original)
            tuned = self.ask(f"tune --log theirs --candidates 2 --device emu -o {output}")
            self.assertEqual(self.read(output).count("heddle_"), 2)
            for problem, result in zip((SMALL, "-m 64 -n 64 -k 64"), tuned["results"], strict=True):
                answer = self.ask(f"select {problem} --override {output}")
                self.assertEqual((answer["source"], answer["notes"]), ("override", ""))
                self.assertEqual(answer["kernel_name"], result["kernel_name"])

    def test_other_files_are_not_written_over(self) -> None:
        self.ask(f"tune {SMALL} --candidates 1 --device emu -o out")
        self.write("out", self.read("out").replace("modelled", "measured"))
        for name in ("logic.yaml", "overrides.csv", "out"):
            before = self.read(name)
            self.ask(f"tune {SMALL} --device emu -o {name}", 2)
            self.assertEqual(self.read(name), before)

    def test_a_run_that_is_stopped_keeps_what_it_found(self) -> None:
        self.write("log", "".join(f"hipblaslt-bench -m {m} -n 16 -k 64\n" for m in range(16, 999)))
        for stop, least_rows in ((signal.SIGINT, 3), (signal.SIGKILL, 2)):
            with self.start(f"tune --log log --candidates 2 --device emu -o {stop.name}") as run:
                assert run.stderr
                next(line for line in run.stderr if "[3/" in line)
                run.send_signal(stop)
                run.communicate()
            self.assertEqual(run.returncode, -stop)
            self.assertGreaterEqual(self.ask(f"logic {stop.name}")["rows"], least_rows)


if __name__ == "__main__":
    unittest.main()
