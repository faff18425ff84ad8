find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

millrace_program(hash_digest digest.cpp STATIC LIBRARIES OpenSSL::Crypto)

millrace_program(hash_server main.cpp http_session.cpp routes.cpp upload.cpp
                 PRECOMPILED asio LIBRARIES hash_digest serving)
if(TARGET millrace::admin)
  target_link_libraries(hash_server PRIVATE serving_admin)
endif()

millrace_program(hash_demo demo/main.cpp demo/server_process.cpp PRECOMPILED asio LIBRARIES hash_digest)
