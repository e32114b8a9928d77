# What `dev sanitize` and `dev fuzz` run, once `dev` has built it. docs/testing.md describes both.

# Each takes a caller's options last, so that those win.
export ASAN_OPTIONS=allocator_may_return_null=1:handle_abort=1:${ASAN_OPTIONS:-}
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1:${UBSAN_OPTIONS:-}

# The package is a copy, so that the ordinary module stays where it is.
sanitized_pytest() {
  rm -rf "$build/package"
  mkdir "$build/package"
  cp -r "$root/python/circa" "$build/package"
  cp "$build"/python/_core*.so "$build/package/circa"
  # The editable install's finder comes before PYTHONPATH, and would give the ordinary module.
  cat >"$build/package/sitecustomize.py" <<'END'
import sys
sys.meta_path[:] = [each for each in sys.meta_path if "ScikitBuild" not in type(each).__name__]
END
  # Python leaves memory allocated when it ends, and pytest would swallow a report that it captured.
  ASAN_OPTIONS=detect_leaks=0:$ASAN_OPTIONS LD_PRELOAD=$build/libclang_rt.asan.so \
    PYTHONPATH=$build/package${PYTHONPATH:+:$PYTHONPATH} CIRCA_BUILD=$build \
    "$bin/python" -m pytest --capture=sys "$@"
}

# fuzz TARGET SECONDS: the corpus stays, so each run goes on from the last.
fuzz() {
  local work=$build/fuzz/$1
  mkdir -p "$work/corpus"
  "$bin/python" "$root/tools/fuzz_seeds.py" "$1" "$work/corpus" >"$work/dictionary"
  "$build/tests/fuzz/circa_fuzzer" --target="$1" --seeds="$work/corpus" -dict="$work/dictionary" \
    -max_total_time="$2" -timeout=30 -malloc_limit_mb=1024 -print_final_stats=1 \
    -artifact_prefix="$root/tests/fuzz/inputs/$1-" -report_slow_units=30 "$work/corpus"
}
