lifeline_test(conformance_test
  SOURCES mover_probe_test.cc objects_test.cc references_test.cc threads_test.cc)
