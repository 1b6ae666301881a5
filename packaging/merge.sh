#!/bin/sh
# merge.sh LLVM_BIN OUTPUT CORE_ARCHIVE LLVM_ARCHIVE...
set -eu
bin=$1 output=$2 core=$3
shift 3
roots=$("$bin/llvm-nm" --extern-only --defined-only --just-symbol-name "$core" |
    sed -n 's/^heddle_/--undefined=&/p')
# C++ section groups are dissolved, or a program's copy of one would displace ours.
# shellcheck disable=SC2086
"$bin/ld.lld" --relocatable --force-group-allocation --gc-sections $roots -o "$output" \
    --whole-archive "$core" --no-whole-archive "$@"
# AddressSanitizer's marker is a common symbol, which cannot be local.
"$bin/llvm-objcopy" --wildcard --keep-global-symbol='heddle_*' --keep-global-symbol='___asan_*' \
    --strip-unneeded --remove-section=.llvm_addrsig "$output"
