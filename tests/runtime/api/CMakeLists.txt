# The machine code under test is extracted from docs/fast-paths.md: the block of constants, and the
# block for the target processor.
enable_language(ASM)
set(page ${PROJECT_SOURCE_DIR}/docs/fast-paths.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "```asm constants\n([^`]*)```" ignored "${text}")
set(constants "${CMAKE_MATCH_1}")
if(text MATCHES "```asm ${CMAKE_SYSTEM_PROCESSOR}\n([^`]*)```")
  set(sequences "${CMAKE_MATCH_1}")
  configure_file(fast_paths.S.in fast_paths.S @ONLY)
  lifeline_test(fast_paths_test SOURCES fast_paths_test.cc ${CMAKE_CURRENT_BINARY_DIR}/fast_paths.S)
endif()
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/hello ${PROJECT_BINARY_DIR}/examples/hello)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/vm ${PROJECT_BINARY_DIR}/examples/vm)
add_executable(vm_shared $<TARGET_OBJECTS:vm>)
set_target_properties(vm_shared PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(vm_shared PRIVATE lifeline::shared)

add_library(c_trees OBJECT c_trees.c)
# The C header must compile as strict C99, so that older runtimes can include it.
set_target_properties(c_trees PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_trees PRIVATE -O2 -Wpedantic)
target_link_libraries(c_trees PRIVATE lifeline_runtime)

lifeline_test(embedding_test SOURCES c_api_test.cc examples_test.cc misuse_test.cc
  LIBRARIES c_trees)
add_dependencies(embedding_test hello hello_c vm vm_shared lifeline_manual)

find_package(benchmark REQUIRED)
add_executable(api_benchmark EXCLUDE_FROM_ALL api_benchmark.cc)
target_link_libraries(api_benchmark PRIVATE c_trees lifeline benchmark::benchmark)
