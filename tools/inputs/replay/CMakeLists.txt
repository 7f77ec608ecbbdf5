add_library(lifeline_replay STATIC
  class_map.cc
  replay.cc
)
target_link_libraries(lifeline_replay PUBLIC lifeline_harness lifeline_trace)
