add_library(lifeline_inspect STATIC
  cohort.cc
  graph_report.cc
  graph_summary.cc
  inspect_dump.cc
  inspect_trace.cc
  trace_graph.cc
  trace_statistics.cc
)
target_link_libraries(lifeline_inspect PUBLIC lifeline_hprof lifeline_trace)
