"""What the tests of the command share. Each takes the command's path as its first argument."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HEDDLE = str(Path(sys.argv.pop(1)).resolve())


class InFolder(unittest.TestCase):
    """Each test has an empty folder of its own."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, line: str, status: int = 0) -> subprocess.CompletedProcess[bytes]:
        """Runs a subcommand that takes KERNEL options there, with no disk cache."""
        command = [HEDDLE, *line.split(), "--cache-folder", ""]
        run = subprocess.run(command, capture_output=True, cwd=self.folder, check=False)
        self.assertEqual(run.returncode, status, run.stderr)
        return run
