# What `dev` and the scripts that it runs share.

fail() {
  printf 'dev: %s\n' "$@" >&2
  exit 1
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$1 failed:"$'\n'"$output"
}

# Has the builds that this shell configures use ccache. Paths below the folder $1 count as relative,
# so that copies of the sources share their entries, unless ccache has a base folder already.
use_compiler_cache() {
  command -v ccache >/dev/null || return 0
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache
  [[ -n $(ccache --get-config base_dir) ]] || export CCACHE_BASEDIR=$1
}
