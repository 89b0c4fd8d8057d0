# Defines the target `xxhash`: one header, inlined wherever it is used.
find_path(XXHASH_INCLUDE_DIRECTORY xxhash.h NO_CMAKE_FIND_ROOT_PATH)
if(NOT XXHASH_INCLUDE_DIRECTORY)
    include(FetchContent)
    FetchContent_Declare(xxhash
        GIT_REPOSITORY https://github.com/Cyan4973/xxHash.git
        GIT_TAG c87183a77d67f7d37e3d2d1b7eaac5e7c695e4f0 # v0.8.4
        SOURCE_SUBDIR header-only) # A directory that does not exist, so that none of its targets are added.
    FetchContent_MakeAvailable(xxhash)
    set(XXHASH_INCLUDE_DIRECTORY ${xxhash_SOURCE_DIR})
endif()

# The header is copied so that the other headers in its directory stay off the wasm include path.
configure_file(${XXHASH_INCLUDE_DIRECTORY}/xxhash.h xxhash/xxhash.h COPYONLY)
add_library(xxhash INTERFACE)
target_include_directories(xxhash SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/xxhash)
target_compile_definitions(xxhash INTERFACE XXH_INLINE_ALL=)
