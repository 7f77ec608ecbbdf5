lifeline_test(collector_test SOURCES
  art_collectors_test.cc
  guide_test.cc
  heap_view_test.cc
  lifeline_test.cc
  marking_test.cc
  relocator_test.cc
)

# guide_test.cc compiles the manual's own example.
set(guide ${PROJECT_SOURCE_DIR}/docs/adding-a-collector.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${guide})
file(READ ${guide} text)
string(REGEX MATCH "```cpp planner\n([^`]*)```" ignored "${text}")
file(CONFIGURE OUTPUT guide_planner.inc CONTENT "${CMAKE_MATCH_1}" @ONLY)
target_include_directories(collector_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

lifeline_test(policy_test SOURCES policy_test.cc spaces_test.cc)
add_dependencies(policy_test lifeline_command)
