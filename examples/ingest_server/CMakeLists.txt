if(NOT TARGET serving)
  add_subdirectory(../serving serving)
endif()

millrace_program(ingest_server main.cpp PRECOMPILED asio LIBRARIES serving)
