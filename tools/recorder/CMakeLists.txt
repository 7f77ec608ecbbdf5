add_library(lifeline_recorder STATIC
  compiler/compiler.cc
  compiler/load_planner.cc
  compiler/shadow_graph.cc
  compiler/slot_allocator.cc
  memory_budget.cc
  raw_log.cc
  record.cc
  supervisor.cc
)
target_link_libraries(lifeline_recorder PUBLIC lifeline_trace)

# The remaining targets run inside the JVM. Without them, `lifeline record` says what to install.
file(GLOB jdk_hints /usr/lib/jvm/java-17-openjdk-*)
find_path(LIFELINE_JDK include/jvmti.h HINTS ${jdk_hints} ENV JAVA_HOME NO_DEFAULT_PATH
  DOC "The home of an OpenJDK 17 JDK")
find_file(LIFELINE_ASM_JAR asm.jar PATHS /usr/share/java NO_DEFAULT_PATH DOC "ASM 9's jar")
if(EXISTS ${LIFELINE_JDK}/release)
  file(STRINGS ${LIFELINE_JDK}/release jdk_17 REGEX "^JAVA_VERSION=\"17[.\"]")
endif()
if(CMAKE_CROSSCOMPILING OR NOT jdk_17 OR NOT EXISTS ${LIFELINE_JDK}/bin/javac
   OR NOT EXISTS ${LIFELINE_ASM_JAR})
  message(STATUS "No recorder: it needs a native build, openjdk-17-jdk-headless and libasm-java")
  return()
endif()

set(agent_directory ${PROJECT_BINARY_DIR}/lib/lifeline)
add_library(lifeline_agent MODULE
  agent/agent.cc
  agent/class_catalog.cc
  agent/heap_tracker.cc
  agent/hotspot.cc
  agent/marker.cc
  agent/object_table.cc
  agent/recording.cc
  agent/rewriter.cc
  agent/scoped_suspend_all.cc
  # These are compiled again, as position-independent code without sanitizers.
  raw_log.cc
  ../formats/trace/header.cc
  ../support/file_io.cc
  ../support/subprocess.cc
  ${PROJECT_SOURCE_DIR}/runtime/heap/base/byte_size.cc
  ${PROJECT_SOURCE_DIR}/runtime/heap/object/class_layout.cc
  ${PROJECT_SOURCE_DIR}/runtime/os/mapping.cc
  ${PROJECT_SOURCE_DIR}/runtime/os/pages.cc
)
set_target_properties(lifeline_agent PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${agent_directory} CXX_VISIBILITY_PRESET hidden)
target_include_directories(lifeline_agent PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
target_include_directories(lifeline_agent SYSTEM PRIVATE
  ${LIFELINE_JDK}/include ${LIFELINE_JDK}/include/linux)
# A JVM cannot load a sanitizer's runtime.
target_compile_options(lifeline_agent PRIVATE -fno-sanitize=all)
target_link_options(lifeline_agent PRIVATE -fno-sanitize=all LINKER:--no-undefined)

set(java ${CMAKE_CURRENT_SOURCE_DIR}/java)
set(rewriter ${java}/rewriter/HookInserter.java ${java}/rewriter/Rewriter.java)
set(javac ${LIFELINE_JDK}/bin/javac -J-XX:TieredStopAtLevel=1 -Xlint:all,-path,-exports)
set(data ${agent_directory}/rewriter.jar ${agent_directory}/asm.jar
  ${agent_directory}/jvm.options)
add_custom_command(OUTPUT ${data}
  COMMAND ${CMAKE_COMMAND} -E rm -rf classes
  COMMAND ${CMAKE_COMMAND} -E make_directory ${agent_directory}
  COMMAND ${javac} -d classes -cp ${LIFELINE_ASM_JAR} ${rewriter}
  COMMAND ${javac} -d classes/hooks --patch-module java.base=${java}/hooks
          ${java}/hooks/LifelineHooks.java
  COMMAND ${LIFELINE_JDK}/bin/jar --create --file ${agent_directory}/rewriter.jar
          --manifest ${java}/rewriter/manifest.txt -C classes .
  COMMAND ${CMAKE_COMMAND} -E copy ${LIFELINE_ASM_JAR} ${CMAKE_CURRENT_SOURCE_DIR}/jvm.options
          ${agent_directory}
  DEPENDS ${rewriter} ${java}/hooks/LifelineHooks.java ${java}/rewriter/manifest.txt jvm.options
          ${LIFELINE_ASM_JAR}
  COMMENT "Building rewriter.jar" VERBATIM)
add_custom_target(lifeline_agent_files ALL DEPENDS ${data})
add_dependencies(lifeline_agent_files lifeline_agent)

install(TARGETS lifeline_agent LIBRARY DESTINATION lib/lifeline)
install(FILES ${data} DESTINATION lib/lifeline)
