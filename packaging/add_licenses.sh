#!/bin/sh
# add_licenses.sh WHEEL PACKAGE...: adds to the wheel the copyright files of the Debian packages that
# its bill of materials lists and of those named, and the licences that they refer to. It needs
# Python's wheel package.
set -eu
wheel=$1
shift
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
python3 -m wheel unpack --dest "$work" "$wheel" >/dev/null
info=$(echo "$work"/*/*.dist-info)
for package in "$@" $(grep -oP 'pkg:deb/\w+/\K[^@]+' "$info"/sboms/* | sort -u); do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$info/licenses/bundled/$package/copyright"
done
cp -RL /usr/share/common-licenses "$info/licenses/bundled"
python3 -m wheel pack --dest-dir "$(dirname "$wheel")" "$work"/* >/dev/null
