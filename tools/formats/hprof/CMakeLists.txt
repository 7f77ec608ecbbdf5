find_package(ZLIB REQUIRED)

add_library(lifeline_hprof STATIC
  binary_reader.cc
  class_table.cc
  dump.cc
  graph_builder.cc
  id_index.cc
  scanner.cc
)
target_link_libraries(lifeline_hprof PUBLIC lifeline_graph PRIVATE ZLIB::ZLIB)
