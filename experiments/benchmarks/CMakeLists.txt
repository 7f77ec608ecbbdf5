find_package(benchmark QUIET)
find_library(BOEHM_LIBRARY gc)
if(CMAKE_CROSSCOMPILING OR NOT benchmark_FOUND OR NOT BOEHM_LIBRARY)
  return()
endif()

add_executable(heap_benchmarks calls.cc collections.cc fast_paths.cc)
target_link_libraries(heap_benchmarks PRIVATE lifeline benchmark::benchmark_main ${BOEHM_LIBRARY})
set_target_properties(heap_benchmarks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
