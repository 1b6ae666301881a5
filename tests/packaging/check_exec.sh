#!/usr/bin/env bash
# check_exec.sh HEDDLE: an installed command finds its preload library, and that finds its Heddle.
# The program is the test suites' client, from the checkout's build/, started by a shell.
set -euo pipefail
build=$(dirname "$0")/../../build client=tests/bindings/preload/amd-client
ninja -C "$build" "$client" >/dev/null
summary=$("$1" exec -- sh -c "$build/$client" 2>&1)
[[ $summary == *'served 1 of 1 GEMM calls'* ]] || { echo "$summary" && false; }
