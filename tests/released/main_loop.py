"""A main loop as a schedule file lists it and as assembly holds it, read without Heddle's help."""

import json
import re
from collections import Counter
from pathlib import Path

STREAM = re.compile(r"(?:^  # (.*)\n)?^  ([A-Z]\w*): (\[\[[^:#]*\]\])", re.MULTILINE)
LOOP = re.compile(r"^(\.L\w+):\n((?:(?!\.L).*\n)*?)s_cbranch\w* \1$", re.MULTILINE)
SCALE_MODES = {"none": 0, "block": 3, "swizzled": 1001}
COUNTERS = {"dscnt": ("lgkmcnt", 14), "vlcnt": ("vmcnt", 62)}


def wait_kind(counts: dict[str, int]) -> str:
    return "wait " + " ".join(f"{name} {count}" for name, count in sorted(counts.items()))


class Schedule:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = path.read_text()
        self.path_count = int(self.word("numCodePaths"))

    def word(self, key: str) -> str:
        return str(re.findall(rf"\b{key}: (\w+)", self.text)[0])

    def numbers(self, key: str) -> list[int]:
        return list(json.loads(re.findall(rf"\b{key}: (\[[^\]]*\])", self.text)[0]))

    def options(self, m: int, n: int, k: int) -> list[object]:
        """For a problem of this size whose operands are aligned as the file's example's are."""
        options: list[object] = ["-m", m, "-n", n, "-k", k, "--workspace", 0]
        for key in "a_type", "b_type", "compute_type", "d_type":
            options += [f"--{key}", self.word(key) + "_r"]
        for key in "transA", "transB", "lda", "ldb", "alignment":
            options += [f"--{key}", self.word(key)]
        for key in "scaleA", "scaleB":
            options += [f"--{key}", SCALE_MODES[self.word(key)]]
        return options

    def sync_kind(self, index: int) -> str:
        code = re.findall(r"^  - (barrier|wait: \{.*\})", self.text, re.MULTILINE)[index]
        counts = {
            COUNTERS[name][0]: min(int(count), COUNTERS[name][1])
            for name, count in re.findall(r"(dscnt|vlcnt): (\d+)", code)
        }
        return wait_kind(counts) if counts else "s_barrier"

    def entry_kind(self, stream: str, comment: str, index: int) -> str | None:
        """None for scalar arithmetic."""
        if stream == "SYNC":
            return self.sync_kind(index)
        if stream == "PRIO":
            return f"s_setprio {self.numbers('prioCode')[index]}"
        if stream == "SNOP":
            return f"s_nop {self.numbers('snopCode')[index]}"
        if "Pack" in stream:
            return "vector"
        if stream.startswith("GRInc") or ("pairs of m0" in comment and index % 2 == 0):
            return None
        return {"GR": "load", "LR": "ds_read", "LW": "ds_write"}[stream[:2]]

    def streams_in_order(self, slot: int, held: list[str]) -> list[str]:
        line = re.search(rf"^  {slot}: \[([^\]]*)\]", self.text, re.MULTILINE)
        runs = re.findall(r"(\w+)(?:\*(\d+))?", line[1]) if line else []
        named = [stream for stream, count in runs for _ in range(int(count or 1))]
        return named if Counter(held) <= Counter(named) else held

    def instruction_kinds(self, path: int) -> list[str]:
        kinds: list[str | None] = []
        for slot in range(-1, int(self.word("numMfma"))):
            entries = {}
            for comment, stream, lists in STREAM.findall(self.text):
                paths = json.loads(lists)
                entries[stream] = [
                    self.entry_kind(stream, comment, index)
                    for index, at in enumerate(paths[path % len(paths)])
                    if at == slot
                ]
            held = [stream for stream in entries for _ in entries[stream]]
            order = self.streams_in_order(slot, held)
            kinds += ["mfma"] * (slot >= 0)
            kinds += [entries[stream].pop(0) for stream in order if entries[stream]]
        return [kind for kind in kinds if kind]


def main_loops(assembly: str) -> list[list[str]]:
    loops = [body for _, body in LOOP.findall(assembly)]
    return [body.splitlines() for body in loops if "v_mfma" in body and "ds_read" in body]


def instruction_kind(line: str) -> str | None:
    if line.startswith("s_waitcnt"):
        return wait_kind({name: int(count) for name, count in re.findall(r"(\w+)\((\d+)\)", line)})
    if line.startswith(("s_barrier", "s_setprio", "s_nop")):
        return line
    kinds = {
        "v_mfma": "mfma",
        "v_": "vector",
        "ds_read": "ds_read",
        "ds_write": "ds_write",
        "buffer_load": "load",
        "global_load": "load",
    }
    return next((kind for start, kind in kinds.items() if line.startswith(start)), None)


def instruction_kinds(loop: list[str]) -> list[str]:
    return [kind for kind in map(instruction_kind, loop) if kind]


def accumulators(loop: list[str], order: list[int] | None = None) -> list[int]:
    """For each MFMA, in that order, the position of the first one that has its accumulator."""
    registers = [line.split()[1] for line in loop if line.startswith("v_mfma")]
    if order:
        registers = [registers[index] for index in order]
    return [registers.index(register) for register in registers]
