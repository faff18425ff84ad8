#pragma once

#include "message.hpp"

#include <string_view>

namespace millrace::admin_detail {

/// Refuses a request that lacks this bearer token.
void require_token(const request& asked, std::string_view token);

/// Refuses a request that a page from another site could have caused. Such a page either names itself in
/// `Origin` or, having pointed its own domain at loopback, in `Host`. `authority` is "address:port".
void require_own_site(const request& asked, std::string_view authority);

}  // namespace millrace::admin_detail
