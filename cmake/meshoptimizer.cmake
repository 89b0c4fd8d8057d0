# Defines the target `meshoptimizer::meshoptimizer`. A build's bytes can differ between its versions.
find_package(meshoptimizer 1.0 CONFIG QUIET) # The package of 1.0.1 reports version 1.0.
if(meshoptimizer_FOUND)
    return()
endif()

enable_language(CXX)
include(FetchContent)
FetchContent_Declare(meshoptimizer
    GIT_REPOSITORY https://github.com/zeux/meshoptimizer.git
    GIT_TAG 9e1f07b159d3cb777f1c67ed31fc11fd117986f4) # v1.3
set(MESHOPT_INSTALL OFF CACHE BOOL "")
FetchContent_MakeAvailable(meshoptimizer)
add_library(meshoptimizer::meshoptimizer ALIAS meshoptimizer)

# The tool must not load a C++ runtime from the compiler's directory.
if(THEIA_PLATFORM)
    target_sources(meshoptimizer PRIVATE ${CMAKE_CURRENT_LIST_DIR}/new.cpp)
elseif(LINUX)
    target_link_options(meshoptimizer INTERFACE -static-libstdc++ -static-libgcc)
endif()
