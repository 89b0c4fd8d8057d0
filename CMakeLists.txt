# Builds the wasm modules under Emscripten, and otherwise the native tool and the C tests. `npm run build` runs it.
cmake_minimum_required(VERSION 4.4)
project(theia LANGUAGES C)

if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 16)
    message(FATAL_ERROR "GCC 16 or later is required, but ${CMAKE_C_COMPILER} is version ${CMAKE_C_COMPILER_VERSION}.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_MESSAGE LAZY)

# Fused multiply-add is disabled so that every platform computes bit-identical results.
add_compile_options(-ffp-contract=off -fno-math-errno)

include(cmake/xxhash.cmake)
if(EMSCRIPTEN)
    set(wasm_features -msimd128 -mbulk-memory -mnontrapping-fptoint)
    add_compile_options(${wasm_features})
    # environment.yml explains why Binaryen is newer than the version that Emscripten expects.
    add_link_options(${wasm_features} -Wno-version-check)
else()
    include(cmake/meshoptimizer.cmake)
    find_package(Threads REQUIRED)
    link_libraries(m)
endif()

# Warnings are enabled after the dependencies are declared, so they apply to the project's own code only.
add_compile_options(-Wall -Wextra)
option(THEIA_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${THEIA_WARNINGS_AS_ERRORS})

include(cmake/library.cmake)
add_subdirectory(wasm)
if(EMSCRIPTEN)
    return()
endif()

include(cmake/install_tool.cmake)
add_subdirectory(native)

# The npm package contains the sources but not the tests or benchmarks.
if(EXISTS ${PROJECT_SOURCE_DIR}/test)
    enable_testing()
    add_subdirectory(test)
endif()
