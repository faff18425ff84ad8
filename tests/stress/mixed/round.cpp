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

}  // namespace

std::uint64_t run_round(std::uint64_t seed, const fault_handler& fail) {
  test::dice roll(seed);
  const auto book = std::make_shared<ledger>(fail);
  const pool_options options = choose_options(roll, book);
  enum class ending { join, early_stop, late_stop, destructor };
  const auto end = static_cast<ending>(roll.below(4));

  asio::io_context io;
  std::list<client> clients;
  std::list<std::pair<loan, future<void>>> outliving;  // These are waited for once the pool is gone.
  auto pool = std::make_unique<thread_pool_executor>(options);
  const stage shared{*pool, *book, waits_for_room(options)};
  const auto at_some_moment = [&](actor& chooser, std::function<void()> action) {
    const auto timer = std::make_shared<asio::steady_timer>(io, chooser.moment());
    timer->async_wait([timer, action = std::move(action)](boost::system::error_code) { action(); });
  };
  const auto leave_running = [&](actor& submitter) {
    auto& [lent, result] = outliving.emplace_back(
        std::piecewise_construct, std::tie(*book, submitter.plan("submit", true)), std::tuple());
    const auto error = actor::thrown_by([&, &to = result, &of = lent] { to = submitter.submit(of.task); });
    if (error) book->tell(lent.task, error);
  };

  std::vector<std::thread> threads;
  std::vector<actor> latecomers;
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
      latecomers.push_back(root);
    }
  }
  io.run();
  for (std::thread& thread : threads) thread.join();

  for (actor& late : latecomers) leave_running(late);
  for (actor& late : latecomers) late.dawdle();
  if (end == ending::late_stop) pool->stop();
  if (end == ending::join) pool->join();
  book->audit_tenants(pool->tenants());
  pool.reset();
  for (auto& left : outliving) {
    if (left.second.valid()) book->tell(left.first.task, actor::thrown_by([&] { left.second.get(); }));
  }
  return book->audit(end != ending::join);
}

}  // namespace millrace::stress::mixed
