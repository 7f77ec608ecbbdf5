add_library(lifeline_graph STATIC
  ownership.cc
)
target_link_libraries(lifeline_graph PUBLIC lifeline_support)
