#!/usr/bin/env python3
"""Usage: interfaces.py BUILD_FOLDER [TRITON_PEER_FOLDER]

Times every interface on small and large inputs: the API, each subcommand, and a process from its
start to its first kernel. Times are CPU times; a command's is the least of a few whole processes.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from logic_load import write_table
from usage import cpu_ms, peak_megabytes

SMALL = "-m 75 -n 130 -k 200 -r f16_r"
MEDIUM = "-m 1000 -n 1100 -k 900 --transA T -r bf16_r"
LARGE = "-m 13000 -n 7100 -k 18000 --transB T -r bf16_r"
PEER = "-m 4096 -n 4096 -k 8192 --transA T -r bf16_r"
TRITON = "import triton_gemm as peer; peer.compile_case(peer.CASES['bf16_256'], 'gfx950')"
TILES = ["64x64x64", "256x256x64"]
RAGGED = "-m 13001 -n 7103 -k 9001 --workspace 0"
KERNELS = [
    *(f"{PEER} --tile {tile}x64" for tile in ("32x32", "128x128", "256x128", "256x256")),
    f"{PEER} -r f4_r --d_type bf16_r --scaleA 3 --scaleB 3 --tile 256x256x256",
    f"{PEER} -r f8_r --d_type bf16_r --activation_type gelu --beta 1 --tile 256x256x128",
    f"{RAGGED} -r f8_r --d_type bf16_r",
    f"{RAGGED} -r f16_r --alignment 2 --activation_type gelu --beta 1",
    f"{RAGGED} -r f32_r --transA T",
    f"{RAGGED} -r f32_r --activation_type gelu --beta 1 --bias_vector --tile 256x256x32",
]

COMMANDS = [
    "--version",
    *(f"{name} {size}" for name in ("select", "compile", "estimate") for size in (SMALL, LARGE)),
    *(f"run {size} --device emu" for size in (SMALL, MEDIUM)),
    *(f"{name} {size} --device emu" for name in ("bench", "tune") for size in (SMALL, LARGE)),
    *(f"bench --log {count}.log --device emu" for count in (10, 100)),
    *(f"select {SMALL} --override {count}.csv" for count in (100, 100_000)),
    *(f"logic {count}.logic" for count in (100, 100_000)),
    *(f"graph {count}.graph --pass simplify" for count in (100, 100_000)),
    *(f"emulate kernel.co --grid {count} --block 256" for count in (1, 1000)),
    *(f"schedule dump {PEER} --tile {tile}" for tile in TILES),
    *(f"schedule check {tile}.yaml" for tile in TILES),
    "selftest --device emu",
]


def output(line: str) -> str:
    return subprocess.check_output(line.split(), text=True, stderr=subprocess.DEVNULL)


def write_inputs() -> None:
    draw = random.Random(1)

    def sizes() -> list[int]:
        return [draw.randrange(1, 10_000) for _ in range(3)]

    for count in (10, 100):
        lines = ("hipblaslt-bench -m {} -n {} -k {}\n".format(*sizes()) for _ in range(count))
        Path(f"{count}.log").write_text("".join(lines))
    for count in (100, 100_000):
        write_table(Path(f"{count}.logic"), count)
        with Path(f"{count}.csv").open("w") as file:
            file.write("transA,transB,grouped_gemm,batch_count,m,n,k,a_type,b_type,c_type,d_type,")
            file.write("compute_type,solution_index,gcnArchName,CUs,kernel_name\n")
            for _ in range(count):
                file.write("N,N,0,1,{},{},{},f16_r,f16_r,f16_r,f16_r,f32_r,".format(*sizes()))
                file.write(
                    "1,gfx950,256,heddle_64x64x64_w2x2_mfma16_stages2_split1_stream0_band8\n"
                )
        with Path(f"{count}.graph").open("w") as file:
            file.write("nodes:\n")
            file.writelines(f"  n{i}: {draw.choice(['NOP', 'Assign'])}\n" for i in range(count))
            file.write("edges:\n")
            for to in range(1, count):
                starts = {max(0, to - draw.randrange(1, 50)) for _ in range(3)}
                file.writelines(f"  - [Sequence, n{start}, n{to}]\n" for start in starts)
    for tile in TILES:
        Path(f"{tile}.yaml").write_text(output(f"heddle schedule dump {PEER} --tile {tile}"))
    output(f"heddle compile {PEER} --tile 128x128x64 --waves 2x2 -o kernel.co")


def least_ms(line: str, cold: bool = True) -> float:
    """Of up to seven runs, or as many as fit in a second."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < 1000:
        if cold:
            shutil.rmtree("cache", ignore_errors=True)
        times.append(cpu_ms(line.split()))
    return min(times)


def time_commands() -> None:
    print("\nCommands, with a cold disk cache")
    for line in COMMANDS:
        megabytes = peak_megabytes(["heddle", *line.split()])
        print(f"  {least_ms(f'heddle {line}'):8.1f} ms {megabytes:6.1f} MB  {line}")


def time_first_kernel() -> None:
    print("\nFrom process start to the end of a first GEMM, emulating it included")
    for line in ("first_gemm emu", f"heddle run {SMALL} --device emu"):
        print(f"  cold {least_ms(line):5.1f} ms, warm {least_ms(line, cold=False):5.1f} ms  {line}")


def time_compiler() -> None:
    print("\nCompiling: lines of assembly, time, and the heap's peak by glibc's memusage")
    for kernel in KERNELS:
        line = f"heddle compile {kernel} --json"
        lines = json.loads(output(f"{line} --emit asm"))["text"].count("\n")
        ms = json.loads(output(f"{line} --repeat 15"))["compile_ms"]
        traced = ["env", "LD_PRELOAD=libmemusage.so", *line.split()]
        report = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
        heap = int(re.findall(r"heap peak: (\d+)", report)[0]) / 1e6
        print(
            f"  {lines:6} {ms:5.1f} ms {1e3 * ms / lines:5.1f} us a line {heap:5.1f} MB  {kernel}"
        )


def time_triton(peers: Path) -> None:
    ours = least_ms(f"heddle compile {PEER} --tile 256x256x64 -o kernel.co")
    os.environ.update(PYTHONPATH=str(peers), TRITON_CACHE_DIR=str(Path("triton").resolve()))
    theirs = min(cpu_ms([sys.executable, "-B", "-c", TRITON]) for _ in range(3))
    print(f"\nA new process compiles a bf16 256x256x64 tile in {ours:.1f} ms;", end=" ")
    print(f"Triton's takes {theirs:.0f} ms, {theirs / ours:.0f} times as long")


def main(build: Path, peers: Path | None = None) -> None:
    targets = ["cli/heddle", "examples/first_gemm", "tests/bench/bench-api"]
    subprocess.run(["ninja", "-C", build, *targets], stdout=sys.stderr, check=True)
    os.environ["PATH"] = f"{build}/cli:{build}/examples:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        subprocess.run([build / "tests/bench/bench-api", f"{folder}/api"], check=True)
        write_inputs()
        time_commands()
        time_first_kernel()
        time_compiler()
        if peers:
            time_triton(peers)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*(Path(path).resolve() for path in sys.argv[1:]))
