pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

add_library(lifeline_harness STATIC
  graph_digest.cc
  measurement.cc
  thread_coordinator.cc
  worker_context.cc
)
target_link_libraries(lifeline_harness PUBLIC lifeline_support PRIVATE PkgConfig::XXHASH)
