# lifeline_library(NAME [BINDING_HEADER path]): one build of the runtime, as a static library. The
# default is the native binding. Another binding leaves out the sources that only that one needs.
function(lifeline_library name)
  cmake_parse_arguments(ARG "" BINDING_HEADER "" ${ARGN})
  set(directory ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${directory} ${directory}/*.cc)
  cmake_path(GET directory PARENT_PATH root)
  add_library(${name} STATIC)
  if(ARG_BINDING_HEADER)
    list(FILTER sources EXCLUDE REGEX
      "(^c|diagnostics|roots|semi_space|mark_sweep|concurrent_copying|image|api)/")
    list(FILTER sources EXCLUDE REGEX
      "/(class_table|attach.*|thread_list|ref_checks|stopped_heap|fork_support|create_heap).cc")
    # A binding's own sources include the private headers, and must compile them alike.
    target_include_directories(${name} PUBLIC ${root})
    target_compile_definitions(${name} PUBLIC
      LIFELINE_BINDING_HEADER="${ARG_BINDING_HEADER}" $<$<CONFIG:Debug>:LIFELINE_DCHECKS>)
  endif()
  list(TRANSFORM sources PREPEND ${directory}/)
  target_sources(${name} PRIVATE ${sources})
  target_compile_features(${name} PUBLIC cxx_std_23)
  target_include_directories(${name}
    PUBLIC $<BUILD_INTERFACE:${directory}/include>
    PRIVATE ${root})
  target_compile_definitions(${name}
    PUBLIC $<$<CONFIG:Debug>:LIFELINE_CHECK_REFS>
    PRIVATE $<$<CONFIG:Debug>:LIFELINE_DCHECKS>)
  target_link_libraries(${name} PUBLIC Threads::Threads)
  # The shared library is linked from the same objects. These flags keep their code as fast as an
  # executable's. The TLS model stays dynamic, because bionic cannot dlopen any other, so the
  # SIGBUS handler must not use thread-local variables.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${name} PRIVATE -fno-semantic-interposition)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # Forwarding counts bits. Android's x86-64 ABI requires these instructions too.
    target_compile_options(${name} PRIVATE -march=x86-64-v2)
  endif()
  # A project that fetches the library and names no build type still needs a fast collector.
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>)
endfunction()

lifeline_library(lifeline)
add_library(lifeline::lifeline ALIAS lifeline)

if(LIFELINE_TESTS)
  # The tests link this copy, in which every DCHECK is evaluated.
  lifeline_library(lifeline_checked)
  target_compile_definitions(lifeline_checked PUBLIC LIFELINE_DCHECKS)
  target_compile_options(lifeline_checked PRIVATE -O1)
endif()

# For libraries that both programs and tests link, so that no program gets two copies of the runtime.
add_library(lifeline_runtime INTERFACE)
target_link_libraries(lifeline_runtime INTERFACE
  $<IF:$<BOOL:$<TARGET_PROPERTY:LIFELINE_CHECKED>>,lifeline_checked,lifeline>)
