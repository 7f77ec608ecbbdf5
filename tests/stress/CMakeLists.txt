add_library(stress_model STATIC
  hooks.cc model.cc random_program.cc random_program_services.cc shadowed_heap.cc)
target_include_directories(stress_model PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(stress_model PUBLIC -O1)
target_link_libraries(stress_model PUBLIC lifeline_checked)

add_executable(heap_stress main.cc tsan.cc)
target_link_libraries(heap_stress PRIVATE stress_model)
# A soak of no length would report flat memory without having run anything.
add_test(NAME heap_stress_rejects_an_empty_run COMMAND heap_stress soak 0 1)
set_tests_properties(heap_stress_rejects_an_empty_run PROPERTIES
  PASS_REGULAR_EXPRESSION "SECONDS: '0' is not an integer from 1 to")

lifeline_test(stress_test SOURCES evacuation_test.cc model_test.cc shapes_test.cc LIBRARIES stress_model)
lifeline_test(stale_ref_test SOURCES stale_ref_test.cc)
target_compile_definitions(stale_ref_test PRIVATE LIFELINE_CHECK_REFS)
add_test(NAME spin_models COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/spin/check)
