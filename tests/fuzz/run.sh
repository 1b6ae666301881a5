#!/bin/sh
# run.sh FUZZER SEEDS CORPUS OPTION...: new inputs collect in the folder CORPUS, or are dropped if
# that is empty. A failing one is saved beside the fuzzer.
set -eu
fuzzer=$1 seeds=$2 corpus=$3
shift 3
if [ -z "$corpus" ]; then
    corpus=$(mktemp -d)
    trap 'rm -r "$corpus"' EXIT
fi
mkdir -p "$corpus"
# msgpack-c reserves, without touching it, room for as many items as a damaged header claims. Huge
# requests therefore fail instead of stopping the run; one of ours shows as HEDDLE_NO_MEMORY.
export ASAN_OPTIONS="${ASAN_OPTIONS:-}:allocator_may_return_null=1:max_allocation_size_mb=512"
"$fuzzer" -max_len=8192 -timeout=20 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
    -close_fd_mask=2 -artifact_prefix="$fuzzer-" "$@" "$corpus" "$seeds"
