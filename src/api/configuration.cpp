#include "api/configuration.hpp"

#include "api/assembly.hpp"
#include "base/escaping.hpp"
#include "sizing/sizer.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace {
namespace detail {
namespace {

void require(bool holds, const char* complaint) {
  if (!holds) throw std::invalid_argument(std::string("millrace: ") + complaint);
}

void check(const pool_config& config) {
  const std::string max = std::to_string(config.max_threads);
  if (config.max_threads < 1 || config.max_threads > thread_limit) {
    throw std::invalid_argument("millrace: max_threads must be from 1 to 65536, not " + max);
  }
  if (config.core_threads > config.max_threads) {
    throw std::invalid_argument("millrace: core_threads (" + std::to_string(config.core_threads) +
                                ") is above max_threads (" + max + ")");
  }
  require(config.keep_alive.count() >= 0, "keep_alive must not be negative");
  require(config.keep_alive.count() > 0 || !config.allow_core_timeout,
          "keep_alive must be positive when allow_core_timeout is set");
  require(config.grow >= growth::queue_first && config.grow <= growth::adaptive, "grow is not a growth");
  require(static_cast<bool>(config.threads), "threads is empty");
  require(config.on_full.kind() != rejection_kind::custom || config.on_full.function() != nullptr,
          "on_full is custom, but has no function");
}

void check_fixed(const pool_options& options) {
  const auto positive = [](const auto& length) { return !length || length->count() > 0; };
  require(options.core_threads.value_or(0) <= thread_limit, "core_threads must be at most 65536");
  require(std::ranges::count(options.observers, nullptr) == 0, "observers holds a null pointer");
  require(options.on_throw >= after_throw::replace_worker && options.on_throw <= after_throw::terminate,
          "on_throw is not an after_throw");
  require(options.busy_poll.count() >= 0, "busy_poll must not be negative");
  if (const auto& watchdog = options.watchdog) {
    require(positive(watchdog->long_task), "watchdog.long_task must be positive");
    require(positive(watchdog->stalled_backlog), "watchdog.stalled_backlog must be positive");
    require(positive(watchdog->deadlock), "watchdog.deadlock must be positive");
    require(positive(watchdog->long_suspension), "watchdog.long_suspension must be positive");
  }
  if (const auto& shedding = options.shedding) {
    require(shedding->target.count() > 0, "shedding.target must be positive");
    require(shedding->interval.count() > 0, "shedding.interval must be positive");
  }
}

std::string default_name() {
  static std::atomic<std::uint64_t> pools{0};
  return "pool-" + std::to_string(++pools);
}

pool_description description_of(const pool_config& config) {
  const std::size_t capacity = config.queue_capacity;
  return std::make_shared<const std::string>(
      "millrace: pool " + in_quotes(config.name) + " (core_threads " + std::to_string(config.core_threads) +
      ", max_threads " + std::to_string(config.max_threads) + ", queue_capacity " +
      (capacity == unbounded ? "unbounded" : std::to_string(capacity)) + ")");
}

void apply(const pool_update& update, pool_config& config) {
  config.core_threads = update.core_threads.value_or(config.core_threads);
  config.max_threads = update.max_threads.value_or(config.max_threads);
  config.keep_alive = update.keep_alive.value_or(config.keep_alive);
  config.allow_core_timeout = update.allow_core_timeout.value_or(config.allow_core_timeout);
  config.queue_capacity = update.queue_capacity.value_or(config.queue_capacity);
  config.on_full = update.on_full.value_or(config.on_full);
  config.grow = update.grow.value_or(config.grow);
  config.threads = update.threads.value_or(config.threads);
}

}  // namespace

std::shared_ptr<pool_core> make_pool(pool_options options, schedule_options scheduling, pool_host host) {
  check_fixed(options);
  const std::size_t core = options.core_threads
                               ? *options.core_threads
                               : std::min(available_cpus(), options.max_threads.value_or(thread_limit));
  pool_config config{.name = options.name.empty() ? default_name() : std::move(options.name),
                     .core_threads = core,
                     .max_threads = options.max_threads.value_or(std::max<std::size_t>(core, 1)),
                     .keep_alive = options.keep_alive,
                     .allow_core_timeout = options.allow_core_timeout,
                     .queue_capacity = options.queue_capacity,
                     .on_full = std::move(options.on_full),
                     .grow = options.grow,
                     .threads = std::move(options.threads),
                     .max_waiters = options.max_waiters,
                     .max_coroutines = options.max_coroutines,
                     .timing = options.timing};
  check(config);
  pool_description description = description_of(config);
  auto pool = assemble_pool(std::move(config), options, scheduling, host);
  pool->set_description(std::move(description));
  return pool;
}

}  // namespace detail

pool_control& pool_control::operator=(const pool_control& other) {
  if (this == &other) return *this;
  if (is_pool_) throw std::logic_error("millrace: a pool cannot be assigned to through its pool_control");
  core_ = other.core_;
  return *this;
}

const std::string& pool_control::name() const noexcept { return core_->name(); }

pool_config pool_control::config() const {
  core_->process().check();
  return core_->read([](const detail::scheduler& state) { return state.config(); });
}

void pool_control::reconfigure(pool_update update) {
  core_->process().check();
  pool_config other;  // Outlives the lock, since it ends up holding the user's old policy and factory.
  core_->update([&](detail::scheduler& state) {
    other = state.config();
    detail::apply(update, other);
    detail::check(other);
    core_->set_description(detail::description_of(other));
    state.swap_settings(other);
    detail::service_of<detail::sizer>(*core_).settings_changed(state);
  });
}

std::optional<pool_control> weak_pool::lock() const noexcept {
  auto core = core_.lock();
  if (!core || core->published().destroyed()) return std::nullopt;
  return pool_control(std::move(core), false);
}

}  // namespace millrace
