# Every tool links this, and so includes the others as "tools/<directory>/<file>.h".
add_library(lifeline_support STATIC file_io.cc process.cc subprocess.cc)
target_include_directories(lifeline_support PUBLIC ${PROJECT_SOURCE_DIR})
# Debian's libfmt is shared, and would bring in a second C++ runtime.
target_compile_definitions(lifeline_support PUBLIC FMT_HEADER_ONLY)
target_link_libraries(lifeline_support PUBLIC lifeline_runtime nlohmann_json::nlohmann_json)
