# The C tests, the libFuzzer targets and the benchmark programs. None is built by default: name it, or the target `tests`.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

file(GLOB support_sources CONFIGURE_DEPENDS c/support/*.c)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support_sources})
target_include_directories(test_support PUBLIC c)
target_link_libraries(test_support PUBLIC commands instancing texture_feedback)

# Programs are found by file name, so that a new test cannot be left out of the suite.
add_custom_target(tests)
add_dependencies(tests bindings)
file(GLOB program_sources CONFIGURE_DEPENDS c/*_test.c fuzz/*_fuzz.c ../bench/*_bench.c)
foreach(source ${program_sources})
    cmake_path(GET source STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE test_support)
    if(name MATCHES _test$)
        add_dependencies(tests ${name})
        add_test(NAME ${name} COMMAND ${name})
    elseif(name MATCHES _fuzz$)
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    endif()
endforeach()
