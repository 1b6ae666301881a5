#!/bin/sh
# through_hip.sh HEDDLE DIFFERENTIAL FOLDER: runs compiled kernels from the command line to the fake
# HIP in FOLDER, which is found by its soname and fails any call that breaks a rule.
set -eux
heddle=$1 differential=$2
export LD_LIBRARY_PATH="$3"
XDG_CACHE_HOME=$(mktemp -d)
export XDG_CACHE_HOME
trap 'rm -r "$XDG_CACHE_HOME"' EXIT

problem='-m 96 -n 80 -k 200 --transA T -r bf16_r --json'
# shellcheck disable=SC2086
{
    "$heddle" run $problem >"$XDG_CACHE_HOME/answers"
    "$heddle" run $problem --device 1 --split-k 2 >>"$XDG_CACHE_HOME/answers"
    "$heddle" bench $problem --device hip -i 2 -j 1
}
test "$(grep -c '"device": *"hip' "$XDG_CACHE_HOME/answers")" = 2
"$differential" --device hip --count 5 --jobs 1
