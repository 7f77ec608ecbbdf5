add_executable(lifeline_command
  generate_command.cc
  inspect_command.cc
  main.cc
  probe_command.cc
  record_command.cc
  run_commands.cc
)
set_target_properties(lifeline_command PROPERTIES
  OUTPUT_NAME lifeline RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(lifeline_command PRIVATE LIFELINE_VERSION="${PROJECT_VERSION}")
# These files only parse options, and optimizing CLI11 would triple the time to build them.
target_compile_options(lifeline_command PRIVATE -O0)
target_link_libraries(lifeline_command PRIVATE
  lifeline_recorder
  lifeline_inspect
  lifeline_probe
  lifeline_run
  lifeline_support
)
if(TARGET lifeline_agent_files)
  add_dependencies(lifeline_command lifeline_agent_files)
endif()
