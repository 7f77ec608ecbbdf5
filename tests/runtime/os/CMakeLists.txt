lifeline_test(hosts_test SOURCES
  page_mover_test.cc
  process_test.cc
  several_heaps_test.cc
  signals_test.cc
  syscall_faults.cc
  syscall_faults_test.cc
)
target_link_options(hosts_test PRIVATE LINKER:--wrap=ioctl,--wrap=madvise,--wrap=mremap,--wrap=uname)

if(NOT CMAKE_CROSSCOMPILING)
  lifeline_test(shared_library_test SOURCES shared_library_test.cc)
  target_compile_definitions(shared_library_test PRIVATE
    LIFELINE_SHARED_LIBRARY="$<TARGET_FILE:lifeline_shared>")
  add_dependencies(shared_library_test lifeline_shared)
endif()
