lifeline_test(commands_test LIBRARIES lifeline_html lifeline_inspect lifeline_run SOURCES
  collectors_test.cc
  commands_test.cc
  diagnostics_commands_test.cc
  html_page_test.cc
  inspect_trace_test.cc
  replay_test.cc
  requested_mover_test.cc
  run_lifeline.cc
)
add_dependencies(commands_test lifeline_command)

add_executable(fault_maker fault_maker.cc)
target_link_libraries(fault_maker PRIVATE Threads::Threads)

lifeline_test(probe_test SOURCES probe_test.cc LIBRARIES lifeline_bpf)
add_dependencies(probe_test fault_maker lifeline_command)
