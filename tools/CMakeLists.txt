find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(support)
add_subdirectory(trace)
add_subdirectory(recorder)
add_subdirectory(cli)
