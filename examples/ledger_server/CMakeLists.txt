find_package(SQLite3 3.35 QUIET)
# Exact, or one Boost's headers could meet another's library.
find_package(Boost ${Boost_VERSION} EXACT CONFIG QUIET COMPONENTS json)
if(NOT SQLite3_FOUND OR NOT TARGET Boost::json)
  message(STATUS "Skipping ledger_server, which needs SQLite and Boost.JSON "
                 "(Debian: libsqlite3-dev, libboost-json1.81-dev)")
  return()
endif()

millrace_program(ledger_server books.cpp http_session.cpp main.cpp orders.cpp requests.cpp sqlite.cpp
                 PRECOMPILED asio LIBRARIES serving Boost::json SQLite::SQLite3)
if(TARGET millrace::admin)
  target_link_libraries(ledger_server PRIVATE serving_admin)
endif()
