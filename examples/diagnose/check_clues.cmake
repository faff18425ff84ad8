# Runs PROGRAM with TROUBLE, and looks for each clue that docs/troubleshooting.md points at.
set(line "[^\n]*diagnose\\.cpp:[0-9]+")
set(stuck "^[^\n]*\"fetch prices\"${line}" "\n[^\n]*fetch-1[^\n]*\"fetch prices\"${line}")
set(saturated "^[^\n]*\"db\"" "rejected with 2 threads: [1-9]")
set(deadlock "both pools drained")
foreach(task "place order" "reserve item" "restock" "list back orders")
  list(APPEND deadlock "\"${task}\"${line}.*\"${task}\"${line}") # In a report, then in a dump.
endforeach()

execute_process(COMMAND ${PROGRAM} ${TROUBLE} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
foreach(clue IN LISTS ${TROUBLE})
  if(NOT output MATCHES "${clue}")
    message(FATAL_ERROR "No match for ${clue} in:\n${output}")
  endif()
endforeach()

# The page quotes this output, so it must name the same lines.
file(READ ${CMAKE_CURRENT_LIST_DIR}/../../docs/troubleshooting.md page)
string(REGEX MATCHALL "diagnose\\.cpp:[0-9]+" places "${output}")
foreach(place IN LISTS places)
  if(NOT page MATCHES "${place}[^0-9]")
    message(FATAL_ERROR "docs/troubleshooting.md does not mention ${place}; quote this instead:\n${output}")
  endif()
endforeach()
