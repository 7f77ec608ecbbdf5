if(CMAKE_CROSSCOMPILING)
  return()
endif()

lifeline_library(lifeline_mock BINDING_HEADER tests/runtime/binding/mock_binding.h)
target_compile_definitions(lifeline_mock PUBLIC LIFELINE_DCHECKS)
# The mock heap's base is the null pointer.
target_compile_options(lifeline_mock PUBLIC -O1 -fno-delete-null-pointer-checks)

lifeline_test(binding_test RUNTIME lifeline_mock SOURCES binding_test.cc mock_binding.cc)
