if(NOT TARGET millrace::beast)
  return()
endif()

find_package(OpenSSL 3 REQUIRED)
millrace_test_program(beast_tests layers.cpp contract_test.cpp members_test.cpp pool_test.cpp recipes_test.cpp
                      PRECOMPILED asio LIBRARIES millrace::beast OpenSSL::SSL)
