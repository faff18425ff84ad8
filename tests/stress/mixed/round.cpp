// The life of a mixed round's pool: its options, its requests and its end.

#include "stress/mixed/round.hpp"

#include "stress/every_queue.hpp"
#include "stress/mixed/actor.hpp"

#include <array>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

namespace millrace::stress::mixed {
namespace {

constexpr std::size_t requests = 8;

std::string request_name(std::size_t index) { return "request " + std::to_string(index); }

bool waits_for_room(const pool_options& options) {
  return options.on_full == rejection::wait() || options.on_full == rejection::caller_runs();
}

pool_options choose_options(test::dice& roll, const std::shared_ptr<ledger>& book) {
  const std::array policies{rejection::abort(), rejection::caller_runs(), rejection::discard(),
                            rejection::discard_oldest(), rejection::wait()};
  pool_options options{.core_threads = 1 + roll.below(4),
                       .queue_capacity = roll.one_in(2) ? unbounded : 1 + roll.below(8),
                       .queue = every_queue.at(roll.below(every_queue.size())).make(),
                       .on_full = policies.at(roll.below(policies.size())),
                       .on_uncaught = [book](const std::exception_ptr& error) { book->hear(error); },
                       .observers = {book}};
  fair_options tenants{.max_running = waits_for_room(options) || roll.one_in(2) ? unbounded : 1};
  for (std::size_t index = 0; index < requests; ++index) tenants.weights[request_name(index)] = 1;
  if (roll.one_in(2)) options.queue = queues::fair(std::move(tenants));
  return options;
}

/// A request, and the means to cancel it.
struct client {
  job& request;
  std::stop_source stop{};
  asio::cancellation_signal signal{};
};

/// A request that arrives just before the end, and is waited for once the pool is gone.
struct latecomer {
  latecomer(const ledger& book, const actor& from) : root(from), lent(book, root.plan("submit", true)) {}
  actor root;
  loan lent;
  future<void> result;
  std::exception_ptr refusal;
};

}  // namespace

std::uint64_t run_round(std::uint64_t seed, const fault_handler& fail) {
  test::dice roll(seed);
  const auto book = std::make_shared<ledger>(fail);
  const pool_options options = choose_options(roll, book);
  enum class ending { join, early_stop, late_stop, destructor };
  const auto end = static_cast<ending>(roll.below(4));

  asio::io_context io;
  std::list<client> clients;
  std::list<latecomer> latecomers;
  auto pool = std::make_unique<thread_pool_executor>(options);
  const stage shared{*pool, *book, waits_for_room(options)};
  const auto at_some_moment = [&](actor& chooser, std::function<void()> action) {
    const auto timer = std::make_shared<asio::steady_timer>(io, chooser.limit());
    timer->async_wait([timer, action = std::move(action)](boost::system::error_code) { action(); });
  };

  std::vector<std::thread> threads;

  for (std::size_t index = 0; index < requests; ++index) {
    client& from = clients.emplace_back(book->add());
    from.request.seed = roll.below(SIZE_MAX);
    from.request.request = request_name(index);
    from.request.options.stop = from.stop.get_token();
    actor root(shared, from.request);
    if (roll.one_in(2))
      at_some_moment(root, [&from] { from.signal.emit(asio::cancellation_type::terminal); });
    if (roll.one_in(3)) at_some_moment(root, [&from] { from.stop.request_stop(); });
    if (index == 0 && end == ending::early_stop) at_some_moment(root, [&] { shared.pool.stop(); });
    if (roll.one_in(2)) {
      const auto ended = [&](const std::exception_ptr& error) { book->hear(error); };
      asio::co_spawn(with_task_locals(io.get_executor()), actor::co_act(root),
                     asio::bind_cancellation_slot(from.signal.slot(), ended));
    } else if (roll.one_in(3)) {
      threads.emplace_back([root]() mutable { root.act(); });
    } else {
      latecomers.emplace_back(*book, root);
    }
  }
  io.run();
  for (std::thread& thread : threads) thread.join();

  for (latecomer& late : latecomers)
    late.refusal = thrown_by([&] { late.result = late.root.submit(late.lent.task); });
  if (!latecomers.empty()) static_cast<void>(pool->wait_idle(latecomers.front().root.limit()));
  if (end == ending::late_stop) pool->stop();
  if (end == ending::join) pool->join();
  book->audit_tenants(pool->tenants());
  pool.reset();
  for (latecomer& late : latecomers) {
    book->tell(late.lent.task, late.refusal ? late.refusal : thrown_by([&] { late.result.get(); }));
  }
  return book->audit(end != ending::join);
}

}  // namespace millrace::stress::mixed
