#pragma once

#include <millrace/thread_pool_executor.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <memory>
#include <string>

/// Uses each adapter, and names those that worked.
[[gnu::visibility("default")]] std::string use_adapters();

[[gnu::visibility("default")]] std::unique_ptr<millrace::thread_pool_executor> make_pool();
[[gnu::visibility("default")]] boost::asio::any_io_executor executor_of(millrace::thread_pool_executor& pool);
[[gnu::visibility("default")]] bool is_worker_of(millrace::thread_pool_executor& pool);
[[gnu::visibility("default")]] void give_work(millrace::thread_pool_executor& pool);
