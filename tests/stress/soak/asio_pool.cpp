// The only source of the numbered rounds that includes Asio.

#include "stress/soak/asio_pool.hpp"

#include "stress/soak/connection.hpp"

#include <millrace/scheduled_thread_pool_executor.hpp>

#include <vector>

namespace millrace::stress {

struct asio_pool::parts {
  parts(pool_options options, schedule_options limits) : pool(std::move(options), limits) {}

  scheduled_thread_pool_executor pool;
  std::vector<std::weak_ptr<connection>> connections;
};

asio_pool::asio_pool(pool_options options, schedule_options limits)
    : asio_pool(std::make_unique<parts>(std::move(options), limits)) {}

asio_pool::asio_pool(std::unique_ptr<parts> made) : pool_control(made->pool), parts_(std::move(made)) {}

asio_pool::~asio_pool() = default;

detail::pool_base& asio_pool::life_cycle() const noexcept { return parts_->pool; }

void asio_pool::start_traffic(const plan& script, ledger& book) {
  for (std::size_t index = 0; index < script.connections; ++index) {
    const auto made = std::make_shared<connection>(parts_->pool, script, book, index);
    parts_->connections.push_back(made);
    made->start();
  }
}

void asio_pool::end_traffic() {
  for (const auto& weak : parts_->connections) {
    if (const auto open = weak.lock()) open->end();
  }
}

}  // namespace millrace::stress
