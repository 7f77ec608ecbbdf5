# The programs that experiments/run needs besides the command. `make experiment-programs` builds them.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(page_costs page_costs.cc)
target_link_libraries(page_costs PRIVATE lifeline_harness)

find_library(BOEHM_LIBRARY gc)
if(BOEHM_LIBRARY)
  add_executable(boehm_peer peers/boehm.cc)
  target_link_libraries(boehm_peer PRIVATE lifeline_harness ${BOEHM_LIBRARY})
endif()

find_package(Java 17 COMPONENTS Development QUIET)
if(Java_FOUND)
  include(UseJava)
  add_jar(java_peers peers/Peers.java OUTPUT_DIR ${PROJECT_BINARY_DIR})
endif()
