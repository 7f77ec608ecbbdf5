add_library(lifeline_churn STATIC
  churn.cc
  churn_plan.cc
)
target_link_libraries(lifeline_churn PUBLIC lifeline_graph lifeline_harness)
