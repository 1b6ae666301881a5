#!/usr/bin/env bash
# check_wheel.sh WHEEL: installs the wheel, and the last commit from its URL, outside the checkout.
# What needs PyTorch is in tests/bindings/python.
set -euo pipefail
wheel=$(realpath "$1") checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# gives_the_command_and_the_module FOLDER REQUIREMENT
gives_the_command_and_the_module() {
    python3 -m venv --without-pip "$1"
    python3 -m pip --python "$1/bin/python" install --quiet --no-deps "$2"
    "$1/bin/heddle" run --device emu -m 64 -n 64 -k 64 -r bf16_r --cache-folder '' >/dev/null
    (cd "$1"/lib/python3*/site-packages/heddle && "$work/$1/bin/python" -c 'import _native')
}

echo "The wheel: gives the command and the module"
gives_the_command_and_the_module from-wheel "$wheel"

echo "The wheel: needs only the libraries that every Linux has"
site=$(echo from-wheel/lib/python3*/site-packages)
ldd "$site/heddle/_native.abi3.so" "$site/heddle.scripts/heddle" >libraries
if grep '=>' libraries | grep -Ev "$site/|lib(c|m|dl|pthread|z|gcc_s)\.so"; then false; fi

echo "The wheel: exports only its entry point"
[[ $(nm --dynamic --defined-only --just-symbols "$site/heddle/_native.abi3.so") == PyInit__native ]]

echo "The repository: installs from its URL"
gives_the_command_and_the_module from-git "git+file://$checkout"
