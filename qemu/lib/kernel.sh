# shellcheck shell=bash disable=SC2154  # qemu/build sets cache and jobs.
# Stock and patched kernels come from one object tree, so the second build is incremental.

# run_kbuild TREE ARGUMENT...
run_kbuild() {
  make -s -j "$jobs" -C "$@" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- \
    KBUILD_BUILD_USER=lifeline KBUILD_BUILD_HOST=lifeline KBUILD_BUILD_VERSION=1 \
    KBUILD_BUILD_TIMESTAMP=1970-01-01
}

# Prints the files of the stock kernel that a series modifies. One patch may modify a file that
# an earlier patch creates, and such a file is omitted.
list_modified_files() {
  sed -n 's|^--- a/||p' kernel-patches/*/*.patch |
    grep -vxFf <(sed -n 's|^ create mode [0-7]* ||p' kernel-patches/*/*.patch)
}

# prepare_source_tree LINUX patched|stock: puts Debian's source tree into that state and prints
# its path.
prepare_source_tree() {
  local tree file
  tree=$cache/trees/linux-$(package_version "linux-source-$1")
  if [[ ! -d $tree ]]; then
    rm -rf "$tree.partial"
    mkdir -p "$tree.partial"
    tar -xf "/usr/src/linux-source-$1.tar.xz" -C "$tree.partial" --strip-components=1
    mv "$tree.partial" "$tree"
  fi

  # Patch a copy of the originals and copy back only the files that differ, so that make
  # rebuilds no others.
  for file in Makefile $(list_modified_files); do
    [[ -e $tree/.stock/$file ]] || install -D -m 644 "$tree/$file" "$tree/.stock/$file"
  done
  rsync -r --delete "$tree/.stock/" "$tree/.expected"
  [[ $2 == stock ]] || kernel-patches/apply "$tree/.expected" >&2
  rsync -r --checksum "$tree/.expected/" "$tree"
  echo "$tree"
}

get_kernel_options() {
  grep -h ^CONFIG_ qemu/configs/{common,"$1","$2"}.config
}

build_kernel() {
  local linux=$1 pages=$2 flavour=$3 output_directory=$4 tree
  tree=$(prepare_source_tree "$linux" "$flavour")
  local object_directory=$tree/build-$pages
  [[ -e $object_directory/vmlinux ]] || echo "The first build takes about 15 CPU-minutes."
  mkdir -p "$object_directory"
  get_kernel_options "$linux" "$pages" >"$object_directory/fragment.config"
  run_kbuild "$tree" O="build-$pages" KCONFIG_ALLCONFIG=fragment.config allnoconfig
  run_kbuild "$tree" O="build-$pages" Image
  cp "$object_directory/arch/arm64/boot/Image" "$output_directory/Image"
  cp "$object_directory/.config" "$output_directory/config"
}

# get_kernel LINUX PAGES patched|stock: prints the directory that contains the Image.
get_kernel() {
  local inputs
  scripts/install-packages qemu "linux-$1"
  inputs=$(
    package_version "linux-source-$1"
    get_kernel_options "$1" "$2"
    [[ $3 == stock ]] || fingerprint kernel-patches/{vectored,backport}
  )
  cached "$1-$2-$3" "$inputs" build_kernel "$@"
}
