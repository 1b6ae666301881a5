#!/usr/bin/env python3
"""Usage: run_test.py HEDDLE. `run` and `compile` as a user calls them. The numbers here are worked
out apart from Heddle's own reference."""

import json
import math
import random
import struct
import unittest
from typing import Any

from command import InFolder

FP4 = [0, 0.5, 1, 1.5, 2, 3, 4, 6]
SMALL = "-m 64 -n 64 -k 128 -r bf16_r --tile 64x64x64"


class Commands(InFolder):
    def setUp(self) -> None:
        super().setUp()
        self.random = random.Random(1)

    def answer(self, line: str, status: int = 0) -> dict[str, Any]:
        return dict(json.loads(self.call(line + " --json", status).stdout))

    def run_on(self, line: str, **inputs: bytes) -> list[float]:
        for name, image in inputs.items():
            (self.folder / name).write_bytes(image)
            line += f" --in {name}={name}"
        answer = self.answer(f"run {line} --d_type f32_r --device emu --out d")
        self.assertEqual((answer["ok"], answer["device"], answer["findings"]), (True, "emu", []))
        return [value for (value,) in struct.iter_unpack("<f", (self.folder / "d").read_bytes())]

    def integers(self, count: int) -> list[int]:
        return [self.random.randint(-4, 4) for _ in range(count)]

    def test_padded_images_with_beta_and_bias(self) -> None:
        m, n, k, lda, ldd = 5, 3, 7, 6, 8
        a, b, c, bias = map(self.integers, (lda * k, n * k, m * n, m))
        d = self.run_on(
            f"-m {m} -n {n} -k {k} --transB T --lda {lda} --ldd {ldd} --alpha 2 --beta 3 --bias_vector",
            a=struct.pack(f"<{len(a)}e", *a),
            b=struct.pack(f"<{len(b)}e", *b),
            c=struct.pack(f"<{len(c)}f", *c),
            bias=struct.pack(f"<{m}f", *bias),
        )
        self.assertEqual(len(d), ldd * n)
        for i in range(m):
            for j in range(n):
                product = sum(a[i + x * lda] * b[j + x * n] for x in range(k))
                self.assertEqual(d[i + j * ldd], 2 * product + 3 * c[i + j * m] + bias[i])

    def test_gated_groups_with_an_empty_one(self) -> None:
        m, k, sizes = 6, 5, (2, 0, 3)
        a, b = self.integers(len(sizes) * m * k), self.integers(sum(sizes) * k)
        d = self.run_on(
            f"-m {m} -n 5 -k {k} --transA T --groups 3 --group-sizes 2,0,3 --gate silu",
            a=struct.pack(f"<{len(a)}e", *a),
            b=struct.pack(f"<{len(b)}e", *b),
        )
        expected = []
        for j, group in enumerate(g for g, size in enumerate(sizes) for _ in range(size)):
            rows = [a[(group * m + i) * k :][:k] for i in range(m)]
            sums = [sum(x * y for x, y in zip(row, b[j * k :], strict=False)) for row in rows]
            expected += [
                g / (1 + math.exp(-g)) * u for g, u in zip(sums[:3], sums[3:], strict=True)
            ]
        for value, exact in zip(d, expected, strict=True):
            self.assertAlmostEqual(value, exact, delta=1e-5 * abs(exact))

    def test_a_layer_of_experts_is_checked_and_modelled(self) -> None:
        layer = "moe -m 64 -n 9 -k 32 -r bf16_r --groups 6 --device emu"
        self.assertTrue(self.answer(f"{layer} --top-k 2 --skewed --time")["ok"])
        self.assertRegex(self.call(f"{layer} --top-k 0", 2).stderr, b"top.k")

    def test_mxfp4_with_plain_and_swizzled_scales(self) -> None:
        m, n, k, blocks, padded_blocks = 40, 3, 320, 10, 16
        a, b = self.random.randbytes(m * k // 2), self.random.randbytes(n * k // 2)
        scale_a, scale_b = (bytes(127 + e // 2 for e in self.integers(x * blocks)) for x in (m, n))
        swizzled = bytearray(64 * padded_blocks)
        for row in range(m):
            for q in range(blocks):
                tile = row // 32 * padded_blocks // 8 + q // 8
                within = 64 * (q % 4) + 4 * (row % 16) + 2 * (q % 8 // 4) + row % 32 // 16
                swizzled[tile * 256 + within] = scale_a[row * blocks + q]

        def value(image: bytes, scales: bytes, at: int) -> float:
            code = image[at // 2] >> at % 2 * 4
            return FP4[code & 7] * (-1 if code & 8 else 1) * 2.0 ** (scales[at // 32] - 127)

        expected = [
            sum(value(a, scale_a, i * k + x) * value(b, scale_b, j * k + x) for x in range(k))
            for j in range(n)
            for i in range(m)
        ]
        for mode, image in ((3, scale_a), (1001, bytes(swizzled))):
            line = f"-m {m} -n {n} -k {k} --transA T -r f4_r --scaleA {mode} --scaleB 3"
            self.assertEqual(self.run_on(line, a=a, b=b, scaleA=image, scaleB=scale_b), expected)

    def test_a_long_sum_is_checked_exactly(self) -> None:
        self.assertEqual(self.answer("run -m 4 -n 4 -k 20000 -r f32_r --device emu")["exact"], 16)

    def test_data_that_could_hide_a_fault_get_a_second_run(self) -> None:
        line = "run -m 32 -n 32 -r f32_r --device emu"
        for options, runs in {
            "-k 64": 0,
            "-k 64 --initialization zero": 1,
            "-k 16384 --initialization trig_float": 1,
            "-k 4096 --compute_type xf32_r": 1,
        }.items():
            answer = self.answer(f"{line} {options}")
            self.assertEqual((answer["exact_runs"], answer["hidden_faults"]), (runs, 0), options)

    def test_training_operands_by_name(self) -> None:
        def floats(name: str) -> list[float]:
            return [
                value for (value,) in struct.iter_unpack("<f", (self.folder / name).read_bytes())
            ]

        line = "-m 2 -n 2 -k 1 -r f32_r --activation_type relu"
        a, b = struct.pack("<2f", 1, -2), struct.pack("<2f", 3, -4)
        d = self.run_on(f"{line} --use_e --amaxD --out aux=kept --out amax=top", a=a, b=b)
        self.assertEqual((d, floats("kept"), floats("top")), ([3, 0, 0, 8], [3, -6, -4, 8], [8]))
        d = self.run_on(f"{line} --gradient --bias_vector --in aux=kept --out bias=sums", a=b, b=b)
        self.assertEqual((d, floats("sums")), ([9, 0, 0, 16], [9, 16]))

    def test_the_output_is_that_of_the_first_run(self) -> None:
        zeros = bytes(2 * 4 * 4)
        self.assertEqual(self.run_on("-m 4 -n 4 -k 4", a=zeros, b=zeros), [0] * 16)

    def test_a_result_that_cannot_be_judged_is_no_pass(self) -> None:
        (self.folder / "a").write_bytes(struct.pack("<2f", 3e38, -3e38))
        (self.folder / "b").write_bytes(struct.pack("<2f", 2, 2))
        line = "run -m 1 -n 1 -k 2 -r f32_r --device emu"
        for options in ("--in a=a --in b=b", "--epilogue 1,x,exp,x,exp,sub,div"):
            answer = self.answer(f"{line} {options}", 1)
            self.assertEqual((answer["ok"], answer["wrong"], answer["undecided"]), (False, 0, 1))
            self.assertIn("cannot be judged", answer["error"])

    def test_bad_input_exits_with_2_and_the_cause(self) -> None:
        (self.folder / "short").write_bytes(bytes(100))
        for line, cause in {
            f"run {SMALL} --in a=short": "100 bytes, but a (bf16, 64 x 128",
            "run -m 2 -n 2 -k 2 --in a=short": "more than 8 bytes",
            f"run {SMALL} --in a=absent": "cannot read absent",
            f"run {SMALL} --in bias=short": "needs --bias_vector",
            f"run {SMALL} --out amax=top": "needs --amaxD",
            f"run {SMALL} --use_e --in aux=short": "needs --gradient",
            f"run {SMALL} --device hip:4096": "HIP",
            f"run {SMALL} --arch gfx1": "gfx1",
            f"run {SMALL} --disable-pass polish": "polish",
            "run -m 500000 -n 500000 -k 8": "no room",
            f"compile {SMALL} --emit dot --after polish": "polish",
            f"compile {SMALL} -o absent/kernel": "cannot write absent/kernel",
            "compile -m 0": "no kernel",
        }.items():
            with self.subTest(line):
                self.assertIn(cause, self.answer(line, 2)["error"])

    def test_compile_writes_objects_assembly_and_graphs(self) -> None:
        answer = self.answer(f"compile {SMALL} --repeat 3 -o kernel")
        self.assertGreater(answer["compile_ms"], 0)
        self.assertIn("simplify", [each["name"] for each in answer["passes"]])
        written = (self.folder / "kernel").read_bytes()
        self.assertEqual(written[:4], b"\x7fELF")
        self.assertEqual(written, self.call(f"compile {SMALL}").stdout)
        self.assertIn(b"v_mfma", self.call(f"compile {SMALL} --emit asm").stdout)
        first = answer["passes"][0]["name"]
        early = self.call(f"compile {SMALL} --emit dot --after {first}").stdout
        self.assertIn(b"digraph", early)
        self.assertLess(len(early), len(self.call(f"compile {SMALL} --emit dot").stdout))


if __name__ == "__main__":
    unittest.main()
