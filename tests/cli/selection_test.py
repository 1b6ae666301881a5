#!/usr/bin/env python3
"""Usage: selection_test.py HEDDLE FAKE_HIP_FOLDER. Tests logic, select, bench and tune."""

import json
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
        self.write("log", f"hipblaslt-bench {SMALL}\n" * 3 + "hipblaslt-bench -m 8 --use_e\n")
        answer = self.ask("bench --log log -v --device emu", 2)
        self.assertEqual((answer["timing"], answer["failures"]), ("modelled", 1))
        self.assertIn("log:4: --use_e", answer["notes"])
        (result,) = answer["results"]
        self.assertEqual((result["calls"], result["checked"]), (3, "96x80x256"))
        self.assertAlmostEqual(answer["total_us"], 3 * result["us"], places=4)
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
        self.assertEqual((answer["timing"], answer["results"][0]["us"]), ("measured", 1000))
        self.ask("tune -m 32 -n 32 -k 64 -i 1 -j 0 --candidates 2 -o out")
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
