#!/bin/sh
# deb.sh BUILD_FOLDER: packs a build whose prefix is /usr into BUILD_FOLDER/heddle_VERSION_ARCH.deb.
set -eu
checkout=$PWD
cd "$1"
umask 022
rm -rf debian
root=$PWD/debian/heddle
meson install --quiet --destdir "$root" >&2
mkdir -p "$root/DEBIAN" "$root/usr/share/doc/heddle"
echo | cat "$checkout/LICENSE" - "$checkout/packaging/NOTICE" >"$root/usr/share/doc/heddle/copyright"
library=$(find "$root" -type f -name 'libheddle.so.*')
strip --strip-unneeded "$library" "${library%/*}/libheddle-preload.so" "$root/usr/bin/heddle"
find "$root" -name '*.[1-9]' -path '*/man/*' -exec gzip -9n {} +

version=$(sed -n 's/^Version: //p' meson-private/heddle.pc)
architecture=$(dpkg --print-architecture)
touch debian/control # dpkg-shlibdeps wants one
depends=$(dpkg-shlibdeps -O "$library" "$root/usr/bin/heddle" | sed 's/^shlibs:Depends=//')
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
# pkg-config reads the private requirements' files even for a shared link, hence the -dev packages.
cat >"$root/DEBIAN/control" <<END
Package: heddle
Version: $version
Architecture: $architecture
Maintainer: The Heddle authors
Section: libdevel
Priority: optional
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: $depends, libcsv-dev, libelf-dev, libjansson-dev, libmsgpack-c-dev | libmsgpack-dev,
 libxxhash-dev, libyaml-dev, libzstd-dev, zlib1g-dev
Description: GEMM kernels for AMD GPUs, compiled while the program runs
 The shared and static library, its headers, the heddle command, and the
 preload library that puts Heddle under unmodified programs.
END
dpkg-deb --root-owner-group -Zgzip -z3 --build "$root" "heddle_${version}_$architecture.deb" >&2
realpath "heddle_${version}_$architecture.deb"
