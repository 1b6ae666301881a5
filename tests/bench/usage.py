"""What a process costs. Peak memory comes from GNU time, since a child's starts at its parent's."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]


def cpu_ms(command: Command) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return 1e3 * (used.ru_utime + used.ru_stime)


def peak_megabytes(command: Command) -> float:
    run = subprocess.run(["time", "-f", "%M", *command], capture_output=True, check=True)
    return int(run.stderr.split()[-1]) / 1024
