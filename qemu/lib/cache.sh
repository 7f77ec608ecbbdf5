# shellcheck shell=bash
# Results are named by the content of their inputs, so every checkout shares them.
cache=$(realpath -m "${LIFELINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lifeline}")
if [[ $cache == *[[:space:]:]* ]]; then
  echo "Linux cannot be built in $cache: set LIFELINE_CACHE to a path without spaces or colons" >&2
  exit 1
fi

# fingerprint PATH...: the names and contents of all files in there.
fingerprint() {
  find -L "$@" -type f ! -name '*.pyc' -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
}

package_version() {
  dpkg-query -W -f '${Version}' "$1"
}

# cached NAME INPUTS COMMAND...: prints the folder that `COMMAND... FOLDER` fills, once for INPUTS.
cached() {
  local name=$1 entry
  entry=$cache/built/$name/$(sha256sum <<<"$2" | cut -c -16)
  if [[ ! -d $entry ]]; then
    mkdir -p "$cache/built/$name"
    (
      # Builds share their object trees.
      flock 9
      [[ ! -d $entry ]] || exit 0
      echo "Building $name in $cache" >&2
      rm -rf "$entry.partial"
      mkdir "$entry.partial"
      "${@:3}" "$entry.partial" >&2
      mv "$entry.partial" "$entry"
      find "$cache/built/$name" -mindepth 1 -maxdepth 1 -mtime +14 -exec rm -rf {} +
    ) 9>"$cache/lock"
  fi
  touch "$entry"
  echo "$entry"
}
