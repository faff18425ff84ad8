#pragma once

#include <boost/beast/http/status.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace millrace::admin_detail {

using boost::beast::http::status;
using header_fields = std::vector<std::pair<std::string, std::string>>;

/// A field that was sent more than once holds its values joined by commas, so that no check sees just one.
struct request {
  std::string client{}, method{}, path{}, query{};
  std::string host{}, origin{}, authorization{}, accept{};
  std::string body{};
};

struct response {
  status code = status::ok;
  std::string content_type{}, body{};
  header_fields fields{};
};

/// Thrown to answer a request with an error. `what()` is the cause.
struct refusal : std::runtime_error {
  refusal(status refused_with, const std::string& cause, header_fields extra = {})
      : std::runtime_error(cause), code(refused_with), fields(std::move(extra)) {}

  status code;
  header_fields fields;
};

}  // namespace millrace::admin_detail
