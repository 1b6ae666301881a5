"""What `heddle tune` writes takes effect in Python."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import heddle
import torch.nn.functional as F
from products import DEVICE, OnDevice, exactly, integers

COMMAND = Path(heddle.__file__).parent / "heddle"


class Tuning(OnDevice):
    def setUp(self) -> None:
        super().setUp()
        self.folder = Path(self.contexts.enter_context(tempfile.TemporaryDirectory()))

    def assert_takes_effect(
        self, load: Callable[[Path, str], None], name: str, outputs: int
    ) -> None:
        """The tile is far larger than the model would choose, so its kernel is a new one."""
        path = self.folder / name
        problem = (
            f"-m {outputs} -n 3 -k 64 --transA T -r bf16_r --tile 128x{outputs} --candidates 1"
        )
        subprocess.run(
            [COMMAND, "tune", *problem.split(), "-o", path], check=True, capture_output=True
        )
        x, weight = integers(3, 64), integers(outputs, 64)
        heddle.linear(x, weight)
        before = heddle.statistics(DEVICE).kernels_loaded
        load(path, DEVICE)
        self.assert_same(heddle.linear(x, weight), exactly(F.linear, x, weight))
        self.assertEqual(heddle.statistics(DEVICE).kernels_loaded, before + 1)

    def test_logic(self) -> None:
        self.assert_takes_effect(heddle.load_logic, "tuned.yaml", 160)

    def test_overrides(self) -> None:
        self.assert_takes_effect(heddle.load_overrides, "tuned.csv", 96)

    def test_a_row_that_is_not_applied_draws_a_warning(self) -> None:
        path = self.folder / "rocblas.csv"
        path.write_text("N,N,8,8,1,8,1,0,8,8,8,f16_r,f16_r,f32_r,17\n")
        with self.assertWarnsRegex(UserWarning, r"rocblas\.csv:1: .*17"):
            heddle.load_overrides(path, DEVICE)

    def test_a_missing_file_is_named(self) -> None:
        for load in (heddle.load_logic, heddle.load_overrides):
            with self.assertRaisesRegex(RuntimeError, "absent.*No such file"):
                load(self.folder / "absent", DEVICE)
