# Both tools run on the build machine, when cross-compiling too.
find_program(LIFELINE_BPF_CLANG clang-22 NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_program(LIFELINE_BPFTOOL bpftool PATHS /usr/sbin NO_CMAKE_FIND_ROOT_PATH REQUIRED)
pkg_check_modules(LIBBPF REQUIRED libbpf>=1.0)

set(system_headers ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES} ${LIBBPF_INCLUDEDIR})
list(TRANSFORM system_headers PREPEND -idirafter)
# The disabled warning is about libbpf's BPF_CORE_READ.
# `gen object` drops the DWARF, and keeps the BTF that relocation needs.
add_custom_command(OUTPUT probe.skel.h
  COMMAND ${LIFELINE_BPF_CLANG} -std=gnu23 -target bpf -mcpu=v2 -O2 -g -Wall -Werror ${system_headers}
          -Wno-default-const-init-var-unsafe -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
          -c ${CMAKE_CURRENT_SOURCE_DIR}/probe.bpf.c -o probe.debug.o
  COMMAND ${LIFELINE_BPFTOOL} gen object probe.bpf.o probe.debug.o
  COMMAND ${LIFELINE_BPFTOOL} gen skeleton probe.bpf.o > probe.skel.h
  DEPENDS probe.bpf.c counters.h kernel_types.h
  VERBATIM)

add_library(lifeline_bpf STATIC
  flush_counts.cc
  latency.cc
  probe.cc
  probe.skel.h
)
target_include_directories(lifeline_bpf SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lifeline_bpf PUBLIC lifeline_support PRIVATE ${LIBBPF_STATIC_LIBRARIES})
