pkg_check_modules(TRACE_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL liburing libxxhash libzstd)

add_library(lifeline_trace STATIC
  frame.cc
  header.cc
  interpreter.cc
  read_ahead_file.cc
  reader.cc
  writer.cc
)
target_link_libraries(lifeline_trace PUBLIC lifeline_support PRIVATE PkgConfig::TRACE_LIBRARIES)
