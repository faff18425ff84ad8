#pragma once

// Gives the example server Beast's own stream.

#include <utility>  // Boost 1.81's awaitable.hpp needs it first.

#include <boost/beast/core/tcp_stream.hpp>

namespace millrace {

using tcp_stream = boost::beast::tcp_stream;

}  // namespace millrace
