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
"$fuzzer" -max_len=8192 -timeout=20 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
    -artifact_prefix="$fuzzer-" "$@" "$corpus" "$seeds"
