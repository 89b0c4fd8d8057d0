# Adds the static library of one source directory. Its headers are included relative to wasm/ or native/.
#
#   SOURCES       Under Emscripten these are optimized for size, because wasm is most of the library's download.
#   HOT_SOURCES   These run for each vertex, cluster or group, and are optimized for speed as well. Auto-vectorization is
#                 disabled: the loops that benefit use explicit SIMD, and the compiler's own only add bytes.
#   WASM_OPTIONS  Emscripten options that replace -Oz for SOURCES.
#   DEPENDS       The libraries whose headers this one includes.
function(theia_add_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;HOT_SOURCES;WASM_OPTIONS;DEPENDS")
    add_library(${name} STATIC ${arg_SOURCES} ${arg_HOT_SOURCES})
    target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${name} PUBLIC ${arg_DEPENDS})
    if(EMSCRIPTEN)
        target_compile_options(${name} PRIVATE -Oz ${arg_WASM_OPTIONS})
        set_source_files_properties(${arg_HOT_SOURCES} PROPERTIES COMPILE_OPTIONS "-Os;-fno-vectorize;-fno-slp-vectorize")
    endif()
endfunction()
