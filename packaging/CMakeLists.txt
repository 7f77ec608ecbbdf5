# The shared library, and what `make install` and the .deb hold. The recorder installs itself.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(headers ${PROJECT_SOURCE_DIR}/runtime/include/lifeline)
file(GLOB header_files CONFIGURE_DEPENDS ${headers}/*.h)
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
add_custom_command(OUTPUT ${exports}
  COMMAND ${CMAKE_COMMAND} -DHEADERS=${headers} -DOUTPUT=${exports} -P ${script}
  DEPENDS ${script} ${header_files} VERBATIM)

add_library(lifeline_shared SHARED $<TARGET_OBJECTS:lifeline> ${exports})
add_library(lifeline::shared ALIAS lifeline_shared)
# The inline paths are part of the ABI, so each minor release has its own.
set_target_properties(lifeline_shared PROPERTIES
  OUTPUT_NAME lifeline EXPORT_NAME shared LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES INCLUDE_DIRECTORIES LINK_LIBRARIES)
  get_property(value TARGET lifeline PROPERTY INTERFACE_${property})
  set_property(TARGET lifeline_shared PROPERTY INTERFACE_${property} "${value}")
endforeach()
# It stays loaded, because the process keeps its SIGBUS handler.
target_link_options(lifeline_shared PRIVATE -pthread
  "-Wl,--version-script=${exports}" LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
add_custom_target(lifeline_package DEPENDS lifeline lifeline_shared)

target_link_libraries(lifeline INTERFACE
  $<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:stdc++>> $<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:m>>)
install(TARGETS lifeline lifeline_shared EXPORT lifeline
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${headers} TYPE INCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/lifeline)
# A later release compiles every program that follows the manual of an earlier one.
write_basic_package_version_file(lifeline-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT lifeline NAMESPACE lifeline:: FILE lifeline-targets.cmake DESTINATION ${package})
install(FILES lifeline-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/lifeline-config-version.cmake
  DESTINATION ${package})

file(RELATIVE_PATH headers_from_library
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(lifeline.pc.in lifeline.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lifeline.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES ../CHANGELOG.md ../LICENSE ../NOTICE TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC PATTERN build EXCLUDE)

if(NOT LIFELINE_TOOLS OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_custom_command(OUTPUT lifeline.1 lifeline.bash
  COMMAND lifeline_command generate man > lifeline.1
  COMMAND lifeline_command generate bash > lifeline.bash
  DEPENDS lifeline_command VERBATIM)
add_custom_target(lifeline_manual ALL DEPENDS lifeline.1 lifeline.bash)
add_dependencies(lifeline_package lifeline_manual)
# The command finds the recorder in ../lib/lifeline. The probes are compiled into it.
install(TARGETS lifeline_command DESTINATION bin)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lifeline.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lifeline.bash RENAME lifeline
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ../README.md TYPE DOC OPTIONAL)
install(FILES ../bpf/LICENSE RENAME LICENSE.bpf TYPE DOC)
install(FILES /usr/share/doc/libasm-java/copyright RENAME LICENSE.asm TYPE DOC OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The LifeLine project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "garbage-collected heap that compacts with little copying")
set(CPACK_PACKAGE_DESCRIPTION "The library, and the command that records a Java program's heap
and replays it under several collectors.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openjdk-17-jdk-headless)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
