add_library(lifeline_run STATIC
  churn_range.cc
  compare.cc
  diagnostics.cc
  html_report.cc
  inputs.cc
  report.cc
  run.cc
  run_request.cc
  table.cc
)
target_link_libraries(lifeline_run PUBLIC lifeline_replay lifeline_workloads
  PRIVATE lifeline_churn lifeline_hprof lifeline_html)
