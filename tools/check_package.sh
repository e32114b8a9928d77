#!/usr/bin/env bash
# Builds and runs the example hosts in each way that a user can get libcirca.
# Usage: check_package.sh BUILD_FOLDER, in which circa_shared is built.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
hosts=$root/examples/hosts
work=$(mktemp -d)
clone=$(mktemp -d -u)
trap 'rm -rf "$work" "$clone"' EXIT
source "$root/tools/shell.sh"

# configure_host SOURCE_FOLDER BUILD_FOLDER ARGUMENT...
configure_host() {
  quietly cmake -S "$1" -B "$2" -G Ninja -DCMAKE_BUILD_TYPE=Release "${@:3}"
}

passes() {
  quietly "${@:2}"
  echo "package: $1 runs"
}

quietly cmake --install "$1" --component library --prefix "$work/installed"
prefix="$work/moved prefix"
mv "$work/installed" "$prefix"
! grep -rIlF -e "$root" -e "$work" "$prefix" || fail "these installed files name an absolute path"

library=$(find "$prefix" -name libcirca.so)
diff <(grep -oP '^\w[^(]*\b\Kcirca_\w+(?=\()' "$prefix/include/circa/circa.h" | sort) \
  <(nm -D --defined-only --just-symbols "$library" | grep -vE '^_Z.{0,4}N[KRO]*5circa' | sort) ||
  fail "beside the namespace circa, libcirca must export exactly the functions of circa.h"

for language in c cpp; do
  configure_host "$hosts/$language" "$work/$language" -DCMAKE_PREFIX_PATH="$prefix"
  quietly cmake --build "$work/$language"
  passes "the $language host from find_package" "$work/$language/${language}_host"
done

# Without -r, `read` undoes the escapes that pkg-config puts before spaces.
read -a flags < <(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs circa)
flags+=(-Wall -Wextra -Wno-missing-field-initializers -Wpedantic -Werror "-Wl,-rpath,${library%/*}")
quietly "${CC:-cc}" -std=c99 "$hosts/c/host.c" "${flags[@]}" -o "$work/c_host"
passes "the c host from pkg-config" "$work/c_host"
quietly "${CXX:-c++}" -std=c++20 -pthread "$hosts/cpp/host.cc" "${flags[@]}" -o "$work/cpp_host"
passes "the cpp host from pkg-config" "$work/cpp_host"

# FetchContent clones the last commit. The hosts are then built two folders below the clone, as
# build/dev is below the checkout, so that the compiler cache sees the same relative paths.
configure_host "$hosts" "$work/fetch" \
  -DCIRCA_GIT_URL="file://$root" -DCIRCA_GIT_TAG="$(git -C "$root" rev-parse HEAD)"
mv -T "$work/fetch/_deps/circa-src" "$clone"
use_compiler_cache "$clone"
configure_host "$hosts" "$clone/build/hosts" -DFETCHCONTENT_SOURCE_DIR_CIRCA="$clone"
quietly cmake --build "$clone/build/hosts" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
for language in c cpp; do
  passes "the $language host from FetchContent" "$clone/build/hosts/$language/${language}_host"
done
