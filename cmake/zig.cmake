# Cross-compiles the native tool for THEIA_PLATFORM, as one file that needs only the C library of that system.
set(linux-x64 Linux x86_64-linux-gnu.2.17)
set(linux-arm64 Linux aarch64-linux-gnu.2.17)
set(darwin-x64 Darwin x86_64-macos.11.0)
set(darwin-arm64 Darwin aarch64-macos.11.0)
set(win32-x64 Windows x86_64-windows-gnu)

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES THEIA_PLATFORM)
list(GET ${THEIA_PLATFORM} 0 CMAKE_SYSTEM_NAME)
list(GET ${THEIA_PLATFORM} 1 zig_target)

# `zig cc` compiles C++ too, but links no C++ library. cmake/new.cpp defines the two operators that meshoptimizer needs.
set(CMAKE_C_COMPILER zig cc -target ${zig_target})
set(CMAKE_CXX_COMPILER zig cc -target ${zig_target})
set(CMAKE_CXX_FLAGS_INIT "-fno-exceptions -fno-rtti -fno-threadsafe-statics")
set(CMAKE_EXE_LINKER_FLAGS_INIT -s)
foreach(language C CXX)
    set(CMAKE_${language}_ARCHIVE_CREATE "zig ar qcs <TARGET> <OBJECTS>")
    set(CMAKE_${language}_ARCHIVE_FINISH "")
endforeach()
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
set(CMAKE_DISABLE_FIND_PACKAGE_meshoptimizer ON)
