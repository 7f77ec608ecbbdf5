add_subdirectory(${PROJECT_SOURCE_DIR}/bpf ${PROJECT_BINARY_DIR}/bpf)

add_library(lifeline_probe STATIC
  probe_process.cc
  probe_report.cc
)
target_link_libraries(lifeline_probe PUBLIC lifeline_bpf)
