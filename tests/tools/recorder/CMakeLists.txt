lifeline_test(compiler_test SOURCES compiler_test.cc LIBRARIES lifeline_recorder)

if(TARGET lifeline_agent)
  set(jar ${CMAKE_CURRENT_BINARY_DIR}/subject.jar)
  set(sources ${CMAKE_CURRENT_SOURCE_DIR}/Subject.java ${CMAKE_CURRENT_SOURCE_DIR}/ClassReader.java)
  set(manifest ${CMAKE_CURRENT_SOURCE_DIR}/manifest.txt)
  add_custom_command(OUTPUT ${jar}
    COMMAND ${LIFELINE_JDK}/bin/javac -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -d classes ${sources}
    COMMAND ${LIFELINE_JDK}/bin/jar --create --file ${jar} --manifest ${manifest} -C classes .
    DEPENDS ${sources} ${manifest} VERBATIM)
  lifeline_test(record_test SOURCES record_test.cc ${jar} LIBRARIES lifeline_trace)
  target_compile_definitions(record_test PRIVATE
    LIFELINE_JAVA="${LIFELINE_JDK}/bin/java" LIFELINE_SUBJECT="${jar}")
  add_dependencies(record_test lifeline_command)
endif()
