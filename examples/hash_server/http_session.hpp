#pragma once

#include "limits.hpp"

#include <millrace/limiter.hpp>
#include <millrace/thread_pool_executor.hpp>
#include <serving/connection.hpp>

#include <boost/asio/awaitable.hpp>

namespace hashing {

/// What all connections share. For the I/O thread alone.
struct service {
  millrace::thread_pool_executor& pool;
  limits limit;
  millrace::limiter upload_memory{{.name = "upload_memory", .capacity = limit.upload_memory_mib * mebibyte}};
};

/// Answers a client's requests, in order, until it or the server is done.
boost::asio::awaitable<void> serve_http(serving::connection& client, service& shared);

}  // namespace hashing
