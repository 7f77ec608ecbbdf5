add_test(NAME experiments_test
  COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/experiments_test.py)
set_tests_properties(experiments_test PROPERTIES
  ENVIRONMENT "LIFELINE_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/experiments")
