lifeline_test(diagnostics_test SOURCES diagnostics_test.cc
  LIBRARIES lifeline_churn lifeline_inspect)
