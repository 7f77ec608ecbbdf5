# shellcheck shell=bash disable=SC2154  # qemu/build sets cache and jobs.
# Builds the arm64 programs, and packs them for the guests and for a device. They are all static,
# and the same for every kernel. Each get_ function prints a directory in the cache.

arm64_packages=(busybox-static libbpf-dev libelf-dev libgmock-dev libgtest-dev librapidcheck-dev
  liburing-dev libxxhash-dev libzstd-dev zlib1g-dev)

# The packages are unpacked and not installed, because a foreign architecture would make apt upgrade
# the host's C library to match, and this busybox would replace the host's.
unpack_arm64_packages() {
  local package apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State::Lists=$1/apt" -o "Dir::Cache=$1/apt" -o Dir::State::status=/dev/null
    -o "APT::Sandbox::User=$(id -un)")
  mkdir -p "$1/apt/partial"
  "${apt[@]}" update
  (cd "$1/apt" && "${apt[@]}" download "${arm64_packages[@]}")
  for package in "$1"/apt/*.deb; do
    dpkg-deb --extract "$package" "$1"
    dpkg-deb --show "$package" >>"$1/versions"
  done
  rm -r "$1/apt"
  find "$1" -type l -name '*.so' -delete
}

build_selftests() {
  local tree out=$1/root/selftests test
  tree=$(prepare_source_tree 6.12 patched)
  run_kbuild "$tree" O=build-headers headers
  local headers=$tree/build-headers/usr/include upstream=$tree/tools/testing/selftests/mm
  mkdir -p "$out"
  make -s -j "$jobs" -C kernel-patches/selftests CC=aarch64-linux-gnu-gcc \
    KERNEL="$tree" HEADERS="$headers" OUTPUT="$out"
  for test in uffd-unit-tests uffd-stress; do
    aarch64-linux-gnu-gcc -O1 -D_GNU_SOURCE= -static -pthread -isystem "$headers" \
      -I "$tree" -isystem "$tree/tools/include/uapi" \
      -o "$out/$test" "$upstream"/{"$test",uffd-common,vm_util}.c
  done
  aarch64-linux-gnu-strip "$out"/*
}

program_sources=(CMakeLists.txt LICENSE qemu/cmake
  @(bpf|docs|examples|experiments|packaging|runtime|tests|tools))
guest_tests=(conformance_test fast_paths_test hosts_test policy_test)

# Builds from a copy in the cache, so that a fresh checkout recompiles only what differs.
build_programs() {
  local program copy=$cache/trees/lifeline objects=$cache/trees/lifeline-arm64-${arm64_root##*/}
  mkdir -p "$copy"
  rsync -rpl --relative --checksum --delete "${program_sources[@]}" "$copy"
  export LIFELINE_ARM64_ROOT=$arm64_root
  cmake -S "$copy" -B "$objects" -G Ninja --log-level=WARNING -DLIFELINE_TESTS=ON \
    -DCMAKE_UNITY_BUILD=ON --toolchain "$copy/qemu/cmake/arm64.cmake" >/dev/null
  cmake --build "$objects" -j "$jobs" --target lifeline_command page_costs "${guest_tests[@]}"
  for program in lifeline page_costs "${guest_tests[@]}"; do
    install -D -s --strip-program=aarch64-linux-gnu-strip -t "$1/root/bin" \
      "$(find "$objects" -type f -name "$program")"
  done
  install -D -m 644 -t "$1/root/samples" tests/data/sample.trace
}

# pack_initramfs PART... OUT
pack_initramfs() {
  local out=${*: -1} part
  install -D qemu/guest/init "$out/root/init"
  install -D -t "$out/root/bin" qemu/guest/selftests "$arm64_root/bin/busybox"
  for part in "${@:1:$#-1}"; do cp -r "$part/root" "$out"; done
  cp "$arm64_root/versions" "$out/package-versions"
  # Not compressed: unpacking under emulation would take longer than the rest of the boot.
  (cd "$out/root" && find . | LC_ALL=C sort | cpio --quiet -o -H newc -R 0:0 >../initramfs.cpio)
  rm -r "$out/root"
}

# collect_device_files SELFTESTS PROGRAMS OUT: what qemu/run-on-device pushes.
collect_device_files() {
  cp -t "$3" "$1"/root/selftests/uffd-move-* "$2"/root/bin/{lifeline,page_costs} \
    "$2/root/samples/sample.trace"
}

get_arm64_root() {
  scripts/install-packages build qemu
  cached arm64-packages "${arm64_packages[*]}" unpack_arm64_packages
}

get_programs() {
  local arm64_root
  arm64_root=$(get_arm64_root)
  cached programs "${arm64_root##*/} $(fingerprint qemu/lib/initramfs.sh "${program_sources[@]}")" \
    build_programs
}

get_selftests() {
  scripts/install-packages build qemu linux-6.12
  cached selftests "$(package_version linux-source-6.12
    fingerprint kernel-patches/{vectored,selftests})" build_selftests
}

get_initramfs() {
  local arm64_root selftests programs
  arm64_root=$(get_arm64_root)
  selftests=$(get_selftests)
  programs=$(get_programs)
  cached initramfs "$(basename -a "$selftests" "$programs"; fingerprint qemu/guest)" \
    pack_initramfs "$selftests" "$programs"
}

get_device_files() {
  local selftests programs
  selftests=$(get_selftests)
  programs=$(get_programs)
  cached device "$(basename -a "$selftests" "$programs")" \
    collect_device_files "$selftests" "$programs"
}
