#!/bin/sh
# Usage: has_lto.sh CC AR
# Succeeds if these can optimize at link time through an archive, which needs a plugin in both ar and the linker.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo 'int main(void) { return 0; }' | $1 -flto=auto -x c -c -o "$scratch/main.o" -
$2 qcs "$scratch/main.a" "$scratch/main.o"
$1 -flto=auto -o "$scratch/main" "$scratch/main.a"
