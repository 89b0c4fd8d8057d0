# Runs PROGRAM with NODE and writes what it prints to OUTPUT, if that differs. OUTPUT is committed, so that tsc and
# editors work before the first build. In CI a difference is an error, because the committed file is stale.
execute_process(COMMAND ${NODE} ${PROGRAM} OUTPUT_VARIABLE generated COMMAND_ERROR_IS_FATAL ANY)
if(EXISTS ${OUTPUT})
    file(READ ${OUTPUT} committed)
endif()
if(generated STREQUAL committed)
    return()
endif()
if(DEFINED ENV{CI})
    message(FATAL_ERROR "${OUTPUT} does not match the C headers. Run \"npm run build -- wasm\" outside CI, and commit the file.")
endif()
file(WRITE ${OUTPUT} "${generated}")
