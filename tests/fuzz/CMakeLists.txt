option(LIFELINE_FUZZ "Link the fuzzers; `make fuzz` sets this, with the compiler's flags" OFF)

# Without LIFELINE_FUZZ the fuzzers are not built, but the linter still gets their compile commands.
function(lifeline_fuzzer name)
  if(LIFELINE_FUZZ)
    add_executable(${name}_fuzzer ${name}_fuzzer.cc fuzzer.cc)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT EXCLUDE_FROM_ALL ${name}_fuzzer.cc fuzzer.cc)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE lifeline_support ${ARGN})
endfunction()

lifeline_fuzzer(hprof lifeline_churn lifeline_inspect)
lifeline_fuzzer(image)
lifeline_fuzzer(trace lifeline_trace PkgConfig::TRACE_LIBRARIES)
target_compile_definitions(image_fuzzer PRIVATE LIFELINE_BUILD_DIR="${PROJECT_BINARY_DIR}")
