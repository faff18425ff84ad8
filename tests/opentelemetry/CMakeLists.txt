if(NOT TARGET millrace::opentelemetry)
  return()
endif()
find_package(opentelemetry-cpp CONFIG REQUIRED COMPONENTS sdk exporters_in_memory)

millrace_test_program(opentelemetry_tests context_test.cpp request_test.cpp task_span_test.cpp
                      LIBRARIES millrace::opentelemetry opentelemetry-cpp::trace opentelemetry-cpp::in_memory_span_exporter)
