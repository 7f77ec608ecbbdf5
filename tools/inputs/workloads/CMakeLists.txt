add_library(lifeline_workloads STATIC
  classic_benchmarks.cc
  conversation_cache.cc
  random_deaths.cc
  scroll.cc
  workload_registry.cc
)
target_link_libraries(lifeline_workloads PUBLIC lifeline_harness)
