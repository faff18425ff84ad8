millrace_program(ingest_server main.cpp PRECOMPILED asio LIBRARIES serving)
