# core builds the *_policy_test.cpp files, with the other pure policies.
millrace_test_program(millrace_limits_tests hash_test.cpp held_model_test.cpp keys_test.cpp limiter_test.cpp
                      task_options_test.cpp tenants_test.cpp waits_test.cpp ../groups/groups_test.cpp ../groups/outcome_test.cpp
                      PRECOMPILED standard LIBRARIES GTest::gmock TIMEOUT 600 NUMBERED)
millrace_test_every_queue(millrace_limits_tests)
target_include_directories(millrace_limits_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)

# Apart, since it replaces operator new. So do these sanitizers.
if(NOT MILLRACE_SANITIZE MATCHES "address|thread")
  millrace_test_program(millrace_limits_memory_tests memory_test.cpp ../support/watched_heap.cpp
                        PRECOMPILED standard BATCH 1 LIBRARIES GTest::gmock TIMEOUT 600 COST 10)
endif()

# This one leaves its process no descriptors, and UBSan needs two.
set(descriptor_tests "")
if(has_linux_layer AND NOT CMAKE_CROSSCOMPILING AND NOT MILLRACE_SANITIZE MATCHES "undefined")
  set(descriptor_tests linux_limiter_test.cpp)
endif()
millrace_test_program(asio_limits_tests asio_test.cpp
                      limiter_asio_test.cpp limiter_manual_test.cpp ${descriptor_tests}
                      PRECOMPILED asio LIBRARIES GTest::gmock TIMEOUT 600 NUMBERED)
