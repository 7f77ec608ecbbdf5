# Defines lifeline::lifeline, the static library, and lifeline::shared.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/lifeline-targets.cmake")
