#include "stress/soak/limiter_round.hpp"

#include "stress/soak/ledger.hpp"
#include "stress/soak/plan.hpp"
#include "support/eventually.hpp"

#include <millrace/limiter.hpp>
#include <millrace/thread_pool_executor.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/strand.hpp>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace millrace::stress {
namespace {

class limiter_round {
 public:
  explicit limiter_round(std::uint64_t seed) : seed_(seed), roll_(seed, clients) {}

  std::string play() {
    {
      std::vector<std::jthread> threads;
      threads.reserve(clients);
      for (std::size_t index = 0; index < clients; ++index)
        threads.emplace_back([this, index] { ask(index); });
    }
    const ending end = roll_.among<ending>({ending::join, ending::stop, ending::destructor});
    if (roll_.one_in(4)) slots_.reset();
    if (end == ending::stop) pool_.stop();
    if (end == ending::join) pool_.join();
    owned_pool_.reset();

    book_.require(end != ending::join || answered_ == clients * requests, "a waiter never completed");
    book_.require(answered_ <= clients * requests, "a waiter completed twice");
    book_.require(in_handlers_.use_count() == 1, "a handler outlived its pool");
    book_.require(held_ == 0, "a permit outlived its task");
    if (slots_) check_at_rest();
    return book_.first_fault();
  }

 private:
  static constexpr std::size_t clients = 3, requests = 100;

  /// A permit that is entered in `held_` for a little less than its life.
  struct holding {
    holding(limiter_round& owner, limiter::permit taken) : round(owner), granted(std::move(taken)) {
      const std::size_t amount = granted.amount();
      round.book_.require(round.held_.add(amount) + amount <= round.most_, "permits passed the capacity");
    }
    ~holding() { round.held_.add(0 - granted.amount()); }

    limiter_round& round;
    limiter::permit granted;
  };

  void ask(std::size_t index) {
    namespace asio = boost::asio;
    dice roll(seed_, index);
    const asio::any_io_executor executor = roll.one_in(2) ? asio::any_io_executor(asio::make_strand(pool_))
                                                          : asio::any_io_executor(pool_.get_executor());
    for (std::size_t count = 0; count < requests; ++count) {
      const std::size_t amount = roll.below(most_ + 2);
      if (roll.one_in(16)) slots_->set_capacity(1 + roll.below(most_));
      if (roll.one_in(32)) std::this_thread::yield();
      if (roll.one_in(4)) {
        use(slots_->try_acquire(amount));
        continue;
      }
      const auto signal = std::make_shared<asio::cancellation_signal>();
      auto handler = [this, signal, alive = in_handlers_](detail::error_code error, limiter::permit granted) {
        book_.require(error.failed() != static_cast<bool>(granted), "a waiter got both or neither");
        use(std::move(granted));
      };
      using std::chrono::nanoseconds;
      slots_->async_acquire(
          amount, roll.among<nanoseconds>({nanoseconds(0), nanoseconds(50'000), nanoseconds::max()}),
          asio::bind_executor(executor, asio::bind_cancellation_slot(signal->slot(), std::move(handler))));
      if (roll.one_in(4)) signal->emit(asio::cancellation_type::terminal);
    }
  }

  void use(limiter::permit granted) {
    answered_.add();
    if (granted) pool_.execute([kept = std::make_unique<holding>(*this, std::move(granted))] {});
  }

  void check_at_rest() {
    // The timer thread may still be dropping a permit that it had for the destroyed pool.
    book_.require(test::eventually([&] { return slots_->stats().in_use == 0; }), "a permit never came back");
    const limiter_stats last = slots_->stats();
    book_.require(last.waiters == 0, "a waiter outlived its pool");
    book_.require(last.acquired + last.rejected + last.expired + last.cancelled == clients * requests,
                  "the limiter's counters do not add up to its requests");
  }

  const std::uint64_t seed_;
  dice roll_;
  const std::size_t most_ = 1 + roll_.below(16);  // The capacity stays within this.
  ledger book_{0};
  relaxed<std::size_t> held_, answered_;
  const std::shared_ptr<int> in_handlers_ = std::make_shared<int>();
  std::optional<limiter> slots_{
      limiter_options{.capacity = most_, .max_waiters = roll_.among({0, 4, 1000, 1000})}};
  std::unique_ptr<thread_pool_executor> owned_pool_ = std::make_unique<thread_pool_executor>(
      pool_options{.core_threads = 1,
                   .max_threads = 1 + roll_.below(3),
                   .queue_capacity = roll_.among({1, 16}),
                   .on_full = roll_.one_in(2) ? rejection::discard() : rejection::discard_oldest()});
  thread_pool_executor& pool_ = *owned_pool_;
};

}  // namespace

std::string run_limiter_round(std::uint64_t seed) { return limiter_round(seed).play(); }

}  // namespace millrace::stress
