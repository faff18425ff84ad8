// A TCP server that never drops a record. Its read loop awaits room in the pool, so when the workers fall
// behind it stops reading, the kernel's buffers fill, and TCP slows the sender.

#include "ledger.hpp"

#include <millrace/limiter.hpp>
#include <millrace/thread_pool_executor.hpp>
#include <serving/live_figures.hpp>
#include <serving/settings.hpp>
#include <serving/tcp_server.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <cstddef>
#include <exception>
#include <iostream>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using serving::connection;

constexpr std::size_t max_record_bytes = 64 * 1024;

struct service {
  millrace::thread_pool_executor& pool;
  std::chrono::microseconds store_time;
};

std::string explain(error_code error, const connection& client) {
  if (error == asio::error::eof) return client.input().empty() ? "" : "the last record has no newline";
  if (error == asio::error::no_buffer_space)
    return "a record is over the limit of " + std::to_string(max_record_bytes) + " bytes";
  if (error == asio::error::timed_out) return "the next record took too long to arrive";
  if (error == asio::error::shut_down || error == millrace::errc::shut_down)
    return "the server is shutting down";
  return error.message();
}

asio::awaitable<error_code> receive_record(connection& client) {
  client.renew_deadline();
  error_code error;
  while (!error && client.input().find('\n') == std::string_view::npos) error = co_await client.receive();
  co_return error;
}

// Returns why it ended.
asio::awaitable<error_code> admit_records(connection& client, const service& shared,
                                          std::shared_ptr<ingest::ledger> book,
                                          millrace::limiter& unsettled) {
  const std::stop_token closing = shared.pool.shutdown_token();
  while (!closing.stop_requested()) {
    error_code error = co_await receive_record(client);
    if (error) co_return error;
    std::string record(client.input().substr(0, client.input().find('\n')));
    client.consume(record.size() + 1);

    // Named, because GCC 12 destroys a temporary inside co_await twice.
    auto store = [book, permit = unsettled.try_acquire(1), record = std::move(record),
                  delay = shared.store_time] {
      std::this_thread::sleep_for(delay);
      book->store(record);
    };
    co_await shared.pool.async_execute(std::move(store), asio::redirect_error(asio::use_awaitable, error));
    if (error) co_return error;
    book->note_admitted();
  }
  co_return millrace::errc::shut_down;
}

asio::awaitable<void> serve_sender(connection& client, const service& shared) {
  const auto book = std::make_shared<ingest::ledger>();
  // Each task holds a permit until it has run or been dropped, so whoever gets them all has waited for each.
  millrace::limiter unsettled({.name = "unsettled", .capacity = millrace::unbounded});
  error_code ending = co_await admit_records(client, shared, book, unsettled);
  co_await unsettled.async_acquire(millrace::unbounded);
  // A second signal drops admitted records, even those of a sender that had finished.
  if (!book->is_balanced()) ending = millrace::errc::shut_down;

  const std::string receipt = book->receipt(explain(ending, client));
  const bool sent = co_await client.send(receipt);
  if (sent) co_await client.finish();
}

std::string description() {
  return "Stores lines sent over TCP, and slows the sender instead of dropping any.\n\n"
         "Send records of up to " +
         std::to_string(max_record_bytes) +
         " bytes, each ended by a newline, then close your sending side.\n"
         "The answer is a receipt: ok records=N bytes=N checksum=N (the sum of the records' CRC-32s).\n\n"
         "SIGINT or SIGTERM stops it once admitted records are stored; a second one drops those that wait.\n";
}

}  // namespace

int main(int argc, char** argv) try {
  serving::settings chosen{
      .port = 9000, .pool = {.name = "ingest", .queue_capacity = 1024}, .max_connections = 256};
  std::chrono::microseconds store_time{0};
  const auto store_flag = serving::flag(
      "--store-us", "Time that storing a record takes, to stand for a slow disk", 0, 10'000'000, store_time);
  if (const auto status = serving::parse_settings(argc, argv, description(), chosen, {store_flag}))
    return *status;
  chosen.pool.max_waiters = chosen.max_connections;

  asio::io_context io(1);  // Before the pool, which completes into it.
  millrace::thread_pool_executor pool(chosen.pool);
  const service shared{pool, store_time};
  serving::tcp_server server(io, pool, chosen,
                             {.serve = [&shared](connection& client) { return serve_sender(client, shared); },
                              .input_limit = max_record_bytes + 1,
                              .on_full = serving::when_full::wait});
  std::cout << "listening on " << server.address() << '\n' << std::flush;

  const serving::live_figures figures(pool, chosen.stats_period);
  server.run();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "ingest_server: " << error.what() << '\n';
  return 1;
}
