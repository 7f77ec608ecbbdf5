cmake_minimum_required(VERSION 4.4)
project(lifeline VERSION 0.2.0 LANGUAGES C CXX)

# Debian 12 has no arm64 cross compiler but GCC 12, so the guests are built with that.
set(minimum_GNU 16)
set(minimum_Clang 22)
if(NOT CMAKE_CROSSCOMPILING AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS minimum_${CMAKE_CXX_COMPILER_ID})
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}, and LifeLine "
    "needs GCC ${minimum_GNU} or Clang ${minimum_Clang}. Name one in CC and CXX, and delete ${CMAKE_BINARY_DIR}.")
endif()

option(LIFELINE_TOOLS "Build the lifeline command" ${PROJECT_IS_TOP_LEVEL})
option(LIFELINE_TESTS "Build the tests" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # There are none, and scanning rules out a unity build.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
if(NOT PROJECT_IS_TOP_LEVEL)
  set(CMAKE_UNITY_BUILD ON)  # As the Makefile asks for: it is several times quicker.
endif()
add_compile_options(-Wall -Wextra)
# In a unity build GCC takes each source for a header, and warns of its file-local types.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

find_package(Threads REQUIRED)
add_subdirectory(runtime)

if(LIFELINE_TOOLS)
  add_subdirectory(tools)
  add_subdirectory(experiments)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()
if(LIFELINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(experiments/benchmarks EXCLUDE_FROM_ALL)
endif()
