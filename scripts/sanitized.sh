#!/bin/sh
# Usage: sanitized.sh COMMAND...
# Runs the command, and fails if any process under it made a sanitizer report. Reports go to files and the process
# exits with 99, so neither a test that expects status 1 nor one that ignores a server's end can hide one.
set -u

reports=$(mktemp -d) || exit
trap 'rm -rf "$reports"' EXIT
trap 'exit 130' INT TERM
common="exitcode=99:log_path=$reports/report"

ASAN_OPTIONS="$common:detect_stack_use_after_return=1" UBSAN_OPTIONS="$common:print_stacktrace=1" \
    TSAN_OPTIONS="$common:halt_on_error=1" "$@"
status=$?

for report in "$reports"/report.*; do
    [ -e "$report" ] || continue
    cat "$report" >&2
    status=99
done
exit "$status"
