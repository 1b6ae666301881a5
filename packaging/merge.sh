#!/bin/sh
# merge.sh NM LD OBJCOPY OUTPUT CORE_ARCHIVE LLVM_ARCHIVE...
set -eu
nm=$1 ld=$2 objcopy=$3 output=$4 core=$5
shift 5
roots=$("$nm" --extern-only --defined-only --format=just-symbols "$core" |
    sed -n 's/^heddle_/--undefined=&/p')
# C++ section groups are dissolved, or a program's copy of one would displace ours.
# shellcheck disable=SC2086
"$ld" --relocatable --force-group-allocation --gc-sections $roots -o "$output" \
    --whole-archive "$core" --no-whole-archive "$@"
# AddressSanitizer's marker is a common symbol, which cannot be local.
"$objcopy" --wildcard --keep-global-symbol='heddle_*' --keep-global-symbol='___asan_*' \
    --strip-unneeded --remove-section=.llvm_addrsig "$output"
