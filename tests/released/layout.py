#!/usr/bin/env python3
"""Usage: layout.py RELEASED_HEADER... Prints a C program that builds only if today's headers and
library still have every constant, field and function of those, with its value, place or type."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

STRUCT = re.compile(r"^typedef struct \{\n(.*?)^\} (\w+);", re.MULTILINE | re.DOTALL)
ENUM = re.compile(r"\benum \{(.*?)\}", re.DOTALL)
FUNCTION = re.compile(r"^HEDDLE_API [^;]*?(heddle_\w+)\([^;]*;", re.MULTILINE)
INNER_STRUCT = re.compile(r"struct \{.*?\}", re.DOTALL)
CALLBACK = re.compile(r"\(\*(\w+)\)\([^)]*\)")
FIELD = re.compile(r"(\w+)(?:\[\w+\])?[,;]")


def old(text: str) -> str:
    return re.sub(r"\b(Heddle\w|HEDDLE_|heddle_)", r"released_\1", text)


def same(expression: str, relation: str = "==") -> str:
    return f'_Static_assert((long)({expression}) {relation} (long)({old(expression)}), "changed");'


def checks(header: str) -> Iterator[str]:
    for enum in ENUM.findall(header):
        yield from map(same, re.findall(r"HEDDLE_\w+", enum))
    for body, struct in STRUCT.findall(header):
        fields = FIELD.findall(CALLBACK.sub(r"\1", INNER_STRUCT.sub("", body)))
        yield same(f"sizeof({struct})", ">=" if "struct_size" in fields else "==")
        for field in fields:
            yield same(f"offsetof({struct}, {field})")
            yield same(f"sizeof((({struct} *)0)->{field})")
    # Declaring a function again with another type is an error.
    yield from (function[0] for function in FUNCTION.finditer(header))


def main(paths: list[str]) -> None:
    text = "".join(Path(path).read_text() for path in paths)
    header = re.sub(r'/\*.*?\*/|#include "[^"]*"', "", text, flags=re.DOTALL)
    print(*(f"#include <heddle/{Path(path).name}>" for path in paths), sep="\n")
    print(old(header), *checks(header), sep="\n")
    print("int main(void) {\n    void (*volatile function)(void);")
    for name in FUNCTION.findall(header):
        print(f"    function = (void (*)(void)){name};")
    print("    return !function;\n}")


if __name__ == "__main__":
    main(sys.argv[1:])
