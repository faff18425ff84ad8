#pragma once

#include <string>
#include <string_view>

namespace millrace::detail {

/// A demangled function's name without its return type, template arguments, parameters and qualifiers, such
/// as `std::vector::push_back`.
std::string short_function_name(std::string_view demangled);

}  // namespace millrace::detail
