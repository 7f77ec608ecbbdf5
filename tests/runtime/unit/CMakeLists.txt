lifeline_test(unit_test LIBRARIES rapidcheck SOURCES
  allocation_log_test.cc
  byte_size_test.cc
  class_layout_test.cc
  hole_list_test.cc
  options_test.cc
  page_allocator_test.cc
  page_demand_test.cc
  page_pool_test.cc
  planner_test.cc
  sliding_relocator_test.cc
)
add_dependencies(unit_test lifeline_command)
