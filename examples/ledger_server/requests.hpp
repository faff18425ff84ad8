#pragma once

#include "books.hpp"
#include "orders.hpp"

#include <millrace/thread_pool_executor.hpp>

#include <boost/asio/awaitable.hpp>
#include <chrono>
#include <cstdint>
#include <vector>

namespace ledger {

/// What all requests share.
struct service {
  millrace::thread_pool_executor& pool;
  books& store;
  std::chrono::milliseconds timeout;
  std::chrono::microseconds screening;  ///< Stands for asking another system whether a transfer is allowed.
};

// Each carries out one order, as a group of tasks. If it throws, nothing was changed.
boost::asio::awaitable<void> carry_out(const service& shared, const open_account& account);
/// Returns the transfer's id.
boost::asio::awaitable<std::int64_t> carry_out(const service& shared, const transfer& payment);
boost::asio::awaitable<std::vector<statement_line>> carry_out(const service& shared, const statement& wanted);

}  // namespace ledger
