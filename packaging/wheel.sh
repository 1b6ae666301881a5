#!/bin/sh
# wheel.sh FOLDER [PIP_OPTION...]: builds a wheel that holds the shared libraries that it needs,
# leaves it in FOLDER and prints its path. It needs auditwheel and patchelf.
set -eu
folder=$1
shift
plain=$(mktemp -d)
trap 'rm -r "$plain"' EXIT
rm -f "$folder"/heddle-*.whl
python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$plain" "$@" . >&2
log=$(python3 -m auditwheel repair --strip --wheel-dir "$folder" "$plain"/*.whl 2>&1) ||
    { echo "$log" >&2 && false; }
realpath "$folder"/heddle-*.whl
