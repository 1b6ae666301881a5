#!/usr/bin/env python3
"""Usage: graph_test.py HEDDLE. Each rule of the Simplify passes, on a graph drawn for it.

A graph is its edges: "a>b" is a Sequence edge, "a:b" a Body, "a!b" an Else and "a~b" a Carried one.
A name's first letter gives its node's kind.
"""

import json
import subprocess
import unittest
from typing import Any

from command import HEDDLE, InFolder

EDGES = {">": "Sequence", ":": "Body", "!": "Else", "~": "Carried"}
NODES = {"k": "Kernel", "f": "ForLoop", "i": "Conditional", "n": "NOP"}


def edge_of(word: str) -> list[str | int]:
    (sign,) = (sign for sign in EDGES if sign in word)
    return [EDGES[sign], *word.split(sign), *([1] if sign == "~" else [])]


def names_in(graph: str) -> set[str]:
    return {str(name) for word in graph.split() for name in edge_of(word)[1:3]}


class Passes(InFolder):
    def ask(self, graph: str, *options: str) -> dict[str, Any]:
        path = self.folder / "graph.yaml"
        nodes = {name: NODES.get(name[0], "Assign") for name in sorted(names_in(graph))}
        path.write_text(json.dumps({"nodes": nodes, "edges": [edge_of(w) for w in graph.split()]}))
        command = [HEDDLE, "graph", str(path), "--json", *options]
        return dict(json.loads(subprocess.run(command, capture_output=True, check=False).stdout))

    def expect(self, name: str, before: str, after: str | None = None) -> None:
        """Without `after`, the pass changes nothing."""
        answer = self.ask(before, "--pass", name)
        self.assertCountEqual(answer["edges"], map(edge_of, (after or before).split()), before)
        self.assertCountEqual(answer["nodes"], names_in(after or before), before)

    def test_sequence_edges_that_a_path_implies_go(self) -> None:
        self.expect("redundant-sequence", "a>e a>b b>c b>e c>d d>e a>b", "a>b b>c c>d d>e")
        self.expect("redundant-sequence", "a>b a>c b>d c>d a>d", "a>b a>c b>d c>d")
        self.expect("redundant-sequence", "a>b b>c c~a")
        self.expect("redundant-sequence", "a>f f:b f:c b>c f>d")

    def test_a_body_keeps_only_its_first_nodes(self) -> None:
        self.expect("redundant-body", "f:c f:b f:a f:d f:d a>b b>c", "f:a f:d a>b b>c")
        self.expect("redundant-body", "i:a i!b i!c b>c", "i:a i!b b>c")
        self.expect("redundant-body", "f:a f:b a~b")

    def test_nested_bodies_are_reduced_by_body_edges_alone(self) -> None:
        self.expect("reduce-body", "k:a k:f1 f1:a f1:f2 f2:a k:f1", "k:f1 f1:f2 f2:a")
        self.expect("reduce-body", "f:a f:b a>b")

    def test_a_nop_hands_its_inputs_to_its_outputs(self) -> None:
        self.expect("redundant-nop", "a>n n>b n>c n>d", "a>b a>c a>d")
        self.expect("redundant-nop", "a>n b>n c>n n>d", "a>d b>d c>d")
        self.expect("redundant-nop", "a>n b>n n>c n>d", "a>c a>d b>c b>d")
        self.expect("redundant-nop", "a>n1 n1>n2 a>n3 n2>b n3>b", "a>b")
        self.expect("redundant-nop", "i:n1 n1>a i!n2 n2>b n2>c", "i:a i!b i!c")

    def test_a_nop_that_earns_its_place_stays(self) -> None:
        self.expect("redundant-nop", "a>n b>n n>c n>d n>e")
        self.expect("redundant-nop", "a>n n:b n>c")
        self.expect("redundant-nop", "f:a a>n n>b b~n")

    def test_simplify_goes_on_until_nothing_changes(self) -> None:
        self.expect("simplify", "k:f f:n f:b n>a n>b a>b b>c a>c c~a", "k:f f:a a>b b>c c~a")
        self.expect("simplify", "a>n b>n n>c n>d n>e c>d d>e", "a>c b>c c>d d>e")

    def test_redundant_edges_are_listed_in_the_order_of_their_creation(self) -> None:
        answer = self.ask("b>d a>b a>c b>c c>d", "--pass", "redundant-sequence", "--list")
        self.assertEqual(answer["redundant"], [edge_of("b>d"), edge_of("a>c")])

    def test_only_carried_edges_may_close_a_cycle(self) -> None:
        self.assertIn("cycle", self.ask("a>b b>c c>a", "--pass", "simplify")["error"])


class Kernels(InFolder):
    def heddle(self, *words: object) -> subprocess.CompletedProcess[str]:
        command = [HEDDLE, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_a_gemm_compiles_from_its_text(self) -> None:
        path, code = self.folder / "gemm.yaml", self.folder / "gemm.co"
        for arch in "gfx950", "sm_90a":
            gemm = "compile", "--device", "emu", "--arch", arch, "-r", "bf16_r", "--emit"
            path.write_text(self.heddle(*gemm, "graph", "--after", "build").stdout)
            for options in ["asm"], ["graph", "--after", "unroll"], ["dot", "--after", "tile"]:
                read = self.heddle("graph", path, "--emit", *options)
                self.assertEqual((read.returncode, read.stderr), (0, ""))
                self.assertEqual(read.stdout, self.heddle(*gemm, *options).stdout)
            self.heddle("graph", path, "--emit", "object", "-o", code)
            self.heddle(*gemm, "object", "-o", self.folder / "direct.co")
            self.assertEqual(code.read_bytes(), (self.folder / "direct.co").read_bytes())

    def test_a_broken_rule_is_given_with_file_and_line(self) -> None:
        path = self.folder / "broken.yaml"
        path.write_text("version: 2\nkernel: {}\nprogram:\n  - Fence\n  - Multiply\n")
        answer = self.heddle("graph", path, "--emit", "asm")
        self.assertNotEqual(answer.returncode, 0)
        self.assertIn("broken.yaml: line 5: node Multiply3", answer.stderr)


if __name__ == "__main__":
    unittest.main()
