#pragma once

#include "requests.hpp"

#include <serving/connection.hpp>

#include <boost/asio/awaitable.hpp>
#include <cstddef>
#include <cstdint>

namespace ledger {

inline constexpr std::size_t max_body_bytes = 4096;

/// Answers a client's requests, in order, until it or the server is done. Runs on the I/O thread, with
/// task-locals of its own. `last_id` numbers the requests of all clients.
boost::asio::awaitable<void> serve_http(serving::connection& client, const service& shared,
                                        std::uint64_t& last_id);

}  // namespace ledger
