#pragma once

#include <boost/json/object.hpp>
#include <string_view>

namespace millrace::admin_detail {

/// Reads settings that a person may have typed. Throws `std::invalid_argument` with the cause and its line,
/// unless `body` is one JSON object whose numbers each have one reading.
boost::json::object parse_object(std::string_view body);

}  // namespace millrace::admin_detail
