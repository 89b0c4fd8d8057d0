# Installs an executable together with every shared library that it needs from outside the system directories, so that
# the installed directory is self-contained. conda-forge's meshoptimizer is a shared library that needs libstdc++.
function(theia_install_tool target)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
    install(TARGETS ${target} RUNTIME DESTINATION .)

    get_target_property(meshoptimizer_type meshoptimizer::meshoptimizer TYPE)
    if(NOT meshoptimizer_type STREQUAL SHARED_LIBRARY)
        return()
    endif()
    install(CODE "set(strip_program \"${CMAKE_STRIP}\")")
    install(CODE [[
        cmake_policy(VERSION 4.4)
        file(GET_RUNTIME_DEPENDENCIES
            LIBRARIES "$<TARGET_FILE:meshoptimizer::meshoptimizer>"
            RESOLVED_DEPENDENCIES_VAR dependencies
            POST_EXCLUDE_REGEXES "^(/usr)?/lib")
        foreach(library "$<TARGET_SONAME_FILE:meshoptimizer::meshoptimizer>" ${dependencies})
            # `strip -o` writes a regular file. npm omits symbolic links from a tarball.
            cmake_path(GET library FILENAME name)
            execute_process(
                COMMAND "${strip_program}" -S -x -o "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${name}" "${library}"
                COMMAND_ERROR_IS_FATAL ANY)
        endforeach()
    ]])
endfunction()
