if(NOT TARGET serving)
  add_subdirectory(../serving serving)
endif()

add_executable(ingest_server main.cpp)
target_link_libraries(ingest_server PRIVATE serving)
millrace_own_target(ingest_server)
