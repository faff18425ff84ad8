find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

if(NOT TARGET serving)
  add_subdirectory(../serving serving)
endif()

add_library(hash_digest STATIC digest.cpp)
target_link_libraries(hash_digest PUBLIC millrace::millrace PRIVATE OpenSSL::Crypto)
millrace_own_target(hash_digest)

add_executable(hash_server main.cpp http_session.cpp routes.cpp upload.cpp)
target_link_libraries(hash_server PRIVATE hash_digest serving)
millrace_own_target(hash_server)
if(TARGET millrace::admin)
  target_link_libraries(hash_server PRIVATE millrace::admin)
  set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS HASH_SERVER_HAS_ADMIN)
endif()

add_executable(hash_demo demo/main.cpp demo/server_process.cpp)
target_link_libraries(hash_demo PRIVATE hash_digest)
millrace_own_target(hash_demo)
