#!/usr/bin/env python3
"""Usage: regenerate.py HEDDLE. Writes the example schedules beside this file.

Each is the compiler's own loop with a second code path, on which LDS reads move by one slot
wherever `heddle schedule check` allows. That keeps neighbouring SIMDs' reads apart."""

import re
import subprocess
import sys
from pathlib import Path

SIZES = "-m 4096 -n 4096 -k 4096 --transA T"
EXAMPLES = {
    "bf16_tn_256x256x64.yaml": f"{SIZES} -r bf16_r --tile 256x256x64",
    "tf32_tn_128x128x32.yaml": f"{SIZES} -r f32_r --compute_type xf32_r --tile 128x128x32",
}
HEADING = (
    "# Written by regenerate.py. Waves on odd SIMDs read LDS one slot later, where they can.\n"
)
READS = re.compile(r"^  (LR\w+): \[\[([^\]]*)\]\]$", re.MULTILINE)


def with_second_path(dump: str, paths: dict[str, list[int]]) -> str:
    def both(stream: re.Match[str]) -> str:
        return f"  {stream[1]}: [[{stream[2]}],\n         {paths[stream[1]]}]"

    return HEADING + READS.sub(both, dump).replace("numCodePaths: 1", "numCodePaths: 2")


def is_valid(heddle: str, text: str) -> bool:
    command = [heddle, "schedule", "check", "/dev/stdin"]
    return not subprocess.run(
        command, input=text, text=True, capture_output=True, check=False
    ).returncode


def stagger(heddle: str, dump: str) -> str:
    paths = {name: [int(slot) for slot in slots.split(",")] for name, slots in READS.findall(dump)}
    for slots in paths.values():
        for index in reversed(range(len(slots))):
            slots[index] += 1
            if not is_valid(heddle, with_second_path(dump, paths)):
                slots[index] -= 1
    return with_second_path(dump, paths)


def main(heddle: str) -> None:
    for name, options in EXAMPLES.items():
        dump = subprocess.check_output([heddle, "schedule", "dump", *options.split()], text=True)
        Path(__file__).with_name(name).write_text(stagger(heddle, dump))


if __name__ == "__main__":
    main(sys.argv[1])
