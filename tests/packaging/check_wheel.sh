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
    python3 -m pip install --quiet --disable-pip-version-check --no-deps --target "$1" "$2"
    PYTHONPATH=$1 "$1/bin/heddle" run --device emu -m 64 -n 64 -k 64 -r bf16_r --cache-folder '' >/dev/null
    PYTHONPATH=$1/heddle python3 -c 'import _native'
}

echo "The wheel: gives the command and the module"
gives_the_command_and_the_module from-wheel "$wheel"

echo "The wheel: serves an unmodified program"
PYTHONPATH=from-wheel XDG_CACHE_HOME=$work/cache "$checkout/tests/packaging/check_exec.sh" from-wheel/bin/heddle

echo "The wheel: needs only the libraries that every Linux has"
ldd from-wheel/heddle/{_native.abi3.so,heddle,libheddle*} >libraries
if grep '=>' libraries | grep -Ev "from-wheel/|lib(c|m|dl|pthread|z|gcc_s)\.so"; then false; fi

echo "The wheel: exports only its entry point"
[[ $(nm --dynamic --defined-only --just-symbols from-wheel/heddle/_native.abi3.so) == PyInit__native ]]

echo "The wheel: has the licences of what it bundles"
cd from-wheel
libraries=(heddle.libs/*) notices=(heddle-*.dist-info/licenses/bundled/*/copyright)
((${#notices[@]} == ${#libraries[@]} + 2)) # LLVM and libstdc++ are linked statically
cd ..

echo "The repository: installs from its URL"
gives_the_command_and_the_module from-git "git+file://$checkout"
