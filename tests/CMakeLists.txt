find_package(GTest REQUIRED)

# lifeline_test(NAME SOURCES file... [LIBRARIES target...] [RUNTIME target]): one GoogleTest program,
# which is one ctest test. RUNTIME is the build of the library to link.
function(lifeline_test name)
  cmake_parse_arguments(ARG "" RUNTIME "SOURCES;LIBRARIES" RUNTIME lifeline_checked ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_compile_options(${name} PRIVATE -O1)
  set_target_properties(${name} PROPERTIES LIFELINE_CHECKED ON)
  target_compile_definitions(${name} PRIVATE
    LIFELINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" LIFELINE_BUILD_DIR="${PROJECT_BINARY_DIR}")
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${ARG_RUNTIME} GTest::gtest_main ${ARG_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(directory ${suite} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
