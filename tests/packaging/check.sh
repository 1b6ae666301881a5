#!/usr/bin/env bash
# check.sh DEB LLVM_BIN: uses Heddle as its users do, from outside the checkout: through the package,
# unpacked into a temporary folder, and as a meson subproject cloned from the last commit.
set -euo pipefail
deb=$(realpath "$1") llvm_config=$2/llvm-config checkout=$PWD
user=$checkout/tests/packaging/user.c
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

dpkg-deb --extract "$deb" root
libdir=$(dirname "$(find "$work/root" -name libheddle.so)")
export PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir XDG_CACHE_HOME=$work/cache
sed -i "s|^prefix=|&$work/root|" "$PKG_CONFIG_PATH/heddle.pc"
read -ra flags < <(pkg-config --cflags --libs heddle)
read -ra static_flags < <(pkg-config --cflags --libs --static heddle | sed 's/-lheddle/-l:libheddle.a/')
read -ra llvm_flags < <("$llvm_config" --cflags --link-shared --ldflags --libs | xargs)
strict=(-Wall -Wextra -Wpedantic -Werror)

has_the_command_and_its_manual() {
    root/usr/bin/heddle run --device emu -m 64 -n 64 -k 64 -r bf16_r >/dev/null
    zgrep -q '^\.TH' root/usr/share/man/man1/heddle.1.gz
}

# Every process of the program gets the preload library, which so must bring no other.
serves_an_unmodified_program() {
    LD_LIBRARY_PATH='' "$checkout/tests/packaging/check_exec.sh" root/usr/bin/heddle
    if ldd "$libdir/libheddle-preload.so" | grep '=>' | grep -Ev 'lib(c|m|dl|pthread)\.so'; then false; fi
}

has_a_soname() {
    [[ $(readelf --dynamic "$libdir/libheddle.so") == *'soname: [libheddle.so.0]'* ]]
}

exports_just_what_the_headers_declare() {
    cat root/usr/include/heddle/*.h | tr '\n' ' ' |
        grep -oP 'HEDDLE_API [\w\s*]*?\Kheddle_\w+(?=\()' | sort -u >declared
    nm --dynamic --defined-only --just-symbols "$libdir/libheddle.so" | sort | diff declared -
    nm --extern-only --defined-only --just-symbols "$libdir/libheddle.a" | sort | diff declared -
}

headers_stand_alone() {
    for header in root/usr/include/heddle/*.h; do
        gcc -std=c99 "${strict[@]}" -Iroot/usr/include -fsyntax-only -x c "$header"
        g++ -std=c++11 "${strict[@]}" -Iroot/usr/include -fsyntax-only -x c++ "$header"
    done
}

runs_from_c() {
    gcc -std=c99 "${strict[@]}" "$user" "${flags[@]}" -o program
    ./program
}

runs_from_cxx() {
    g++ -std=c++11 "${strict[@]}" -x c++ "$user" "${flags[@]}" -o program
    ./program
}

runs_beside_another_llvm() {
    gcc -DWITH_LLVM "$user" "${llvm_flags[@]}" "${flags[@]}" -o program
    ./program
}

runs_linked_statically_beside_another_llvm() {
    gcc -DWITH_LLVM "$user" "${llvm_flags[@]}" "${static_flags[@]}" -o program
    LD_LIBRARY_PATH='' ./program
}

runs_as_a_subproject() {
    mkdir -p parent/subprojects/packagecache
    cp "$user" parent
    printf '[wrap-git]\nurl = file://%s\nrevision = head\n' "$checkout" >parent/subprojects/heddle.wrap
    cat >parent/meson.build <<END
project('user', 'c', default_options: ['c_std=c99'])
executable('user', 'user.c', dependencies: dependency('heddle', fallback: 'heddle'))
END
    local fallbacks=heddle
    if cp "$checkout"/subprojects/packagecache/libyaml-* parent/subprojects/packagecache 2>/dev/null; then
        fallbacks+=,libyaml
    else
        echo "subprojects/packagecache holds no libyaml, so the system's is used"
    fi
    meson setup --buildtype=plain --force-fallback-for="$fallbacks" parent/build parent &>log ||
        { cat log && false; }
    ninja -C parent/build user >log || { cat log && false; }
    LD_LIBRARY_PATH='' parent/build/user
    [[ $fallbacks != *libyaml || $(LD_LIBRARY_PATH='' ldd parent/build/user) != *libyaml* ]]
}

for check in has_the_command_and_its_manual serves_an_unmodified_program has_a_soname \
    exports_just_what_the_headers_declare headers_stand_alone runs_from_c runs_from_cxx \
    runs_beside_another_llvm runs_linked_statically_beside_another_llvm runs_as_a_subproject; do
    echo "The package: ${check//_/ }"
    "$check"
done
