#pragma once

// The types whose identity crosses shared objects: in a `catch`, or inside an `any_io_executor`. libc++
// compares `type_info` by address, so under hidden visibility each object would have a type of its own.
// libstdc++ compares names.

#if defined(__clang__) && !defined(_WIN32)

namespace millrace {

class [[clang::type_visibility("default")]] rejected_execution;
class [[clang::type_visibility("default")]] bounded_strand;

namespace detail {

class [[clang::type_visibility("default")]] blocking_executor;
class [[clang::type_visibility("default")]] bounded_executor;
class [[clang::type_visibility("default")]] handler_executor;

}  // namespace detail
}  // namespace millrace

#endif
