#pragma once

// What the requests and tasks of a mixed round do. Every wait ends by itself, so the random pauses order
// nothing: they only move the moment at which a cancellation or a timeout arrives.

#include "stress/mixed/loan.hpp"
#include "support/dice.hpp"

#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <list>
#include <optional>
#include <thread>

namespace millrace::stress::mixed {

namespace asio = boost::asio;
using namespace asio::experimental::awaitable_operators;
using std::chrono::microseconds, std::chrono::steady_clock;

inline const task_local<std::uint64_t> marker;

inline std::exception_ptr thrown_by(const std::function<void()>& action) try {
  action();
  return nullptr;
} catch (...) {
  return std::current_exception();
}

struct stage {
  thread_pool_executor& pool;
  ledger& book;
  /// If so, only tasks that wait for no other are held back, or they could fill the room that those need.
  bool waits_for_room;
};

/// One line of control in a request or a task. The operands of `&&` and `||` have one each.
class actor {
 public:
  actor(const stage& shared, job& self) : on_(shared), self_(&self), roll_(self.seed), local_(self.local) {}

  void act() {
    for (std::size_t left = steps(); left != 0; --left) fork().step();
    dawdle();
  }

  static asio::awaitable<void> co_act(actor me) {
    for (std::size_t left = me.steps(); left != 0; --left) {
      auto next = co_step(me.fork());
      if (me.roll_.one_in(3)) next = std::move(next) && co_step(me.fork());
      if (me.roll_.one_in(3)) next = cancel_after(std::move(next), me.limit());
      co_await std::move(next);
      me.check_context();
    }
  }

  job& plan(const char* entry, bool has_waiter) {
    job& child = on_.book.add();
    child.seed = roll_.below(SIZE_MAX);
    child.depth = self_->depth + 1;
    child.entry = entry;
    child.has_waiter = has_waiter;
    child.request = self_->request;
    child.local = local_;
    if (has_waiter && self_->is_coroutine) {
      child.awaiter = self_;
      child.tenant = self_->tenant;
    }
    if (roll_.one_in(3)) child.tenant = child.options.tenant = child.request;
    if (roll_.one_in(5)) child.options.deadline = steady_clock::now() + limit();
    if (roll_.one_in(4)) child.options.stop = self_->options.stop;
    // A task waits only for deeper ones, so these keys form no cycle.
    if (may_hold_back() && roll_.one_in(3)) child.options.key = std::to_string(child.depth);
    return child;
  }

  future<void> submit(job& child) {
    return with_body(child, [&](auto body) { return on_.pool.submit(child.options, std::move(body)); });
  }

  /// Spread over orders of magnitude, so that limits cut work short in fast builds and slow ones.
  microseconds moment() { return microseconds(roll_.below(2U << roll_.below(10))); }
  microseconds limit() { return 16 * moment(); }

  void dawdle() {
    for (std::size_t left = roll_.below(4); left != 0; --left) std::this_thread::yield();
  }

 private:
  struct function_body {
    void operator()() const {
      actor me(on, on.book.start(*captured.task));
      me.act();
      me.end(nullptr);
    }
    stage on;
    hold captured;
  };

  struct coroutine_body {
    asio::awaitable<void> operator()() const {
      return run({on, on.book.start(*captured.task)}, hold(*captured.task));
    }
    static asio::awaitable<void> run(actor me, hold /*in_frame*/) {
      std::exception_ptr cancellation;
      try {
        co_await co_act(me.fork());
      } catch (...) {
        cancellation = std::current_exception();
      }
      me.end(cancellation);
    }
    stage on;
    hold captured;
  };

  template <class Submit>
  std::invoke_result_t<Submit, function_body> with_body(job& child, Submit submit) {
    if (roll_.one_in(2)) return submit(function_body{on_, hold(child)});
    child.is_coroutine = true;
    return submit(coroutine_body{on_, hold(child)});
  }

  void end(const std::exception_ptr& cancellation) {
    check_context();
    self_->threw = roll_.one_in(5);
    if (self_->threw) throw failure{self_};
    if (cancellation) std::rethrow_exception(cancellation);
    self_->returned = true;
  }

  void check_context() const {
    const std::uint64_t* value = marker.get();
    on_.book.expect((value != nullptr ? *value : 0) == local_, *self_, "rule 3: it saw the wrong task-local");
    const auto deadline = this_task::deadline();
    on_.book.expect(!deadline || self_->may_see(*deadline), *self_, "rule 3: it saw another's deadline");
  }

  void step() {
    const auto scope = maybe_set_local();
    if (is_leaf() || roll_.one_in(5)) return detach();
    if (roll_.one_in(2)) {
      const loan lent(on_.book, plan("submit", true));
      return on_.book.tell(lent.task, thrown_by([&] {
                             future<void> result = submit(lent.task);
                             dawdle();
                             if (roll_.one_in(3)) result.cancel();
                             result.get();
                           }));
    }
    std::list<loan> members;
    std::optional<task_group> group;
    if (fill(group, members)) joined(members, thrown_by([&] { group->join(); }));
  }

  static asio::awaitable<void> co_step(actor me) {
    const auto scope = me.maybe_set_local();
    if (me.roll_.one_in(5)) {
      me.detach();
    } else if (me.is_leaf()) {
      auto wait = me.roll_.one_in(2) ? me.receive() : pause(me.moment());
      co_await std::move(wait);
    } else if (!me.roll_.one_in(3)) {
      co_await me.await_task();
    } else {
      std::list<loan> members;
      std::optional<task_group> group;
      if (me.fill(group, members)) {
        const auto [error] = co_await group->async_join(asio::as_tuple(asio::use_awaitable));
        me.joined(members, error);
      }
    }
    me.check_context();
  }

  asio::awaitable<void> await_task() {
    // Goes on even if it is cancelled here, and so awaits in a coroutine that already is.
    asio::steady_timer timer(co_await asio::this_coro::executor, moment());
    if (roll_.one_in(2)) co_await timer.async_wait(asio::as_tuple(asio::use_awaitable));

    const bool has_token = roll_.one_in(2);
    const loan lent(on_.book, plan(has_token ? "co_await with a token" : "co_await with no token", true));
    const auto with_token = [&](auto body) {
      return on_.pool.submit(lent.task.options, std::move(body), asio::use_awaitable);
    };
    std::exception_ptr error;
    try {
      if (has_token) {
        co_await with_body(lent.task, with_token);
      } else {
        co_await submit(lent.task);
      }
    } catch (...) {
      error = std::current_exception();
    }
    on_.book.tell(lent.task, error);
  }

  /// Reads from a connection of its own into the borrowed memory.
  asio::awaitable<void> receive() {
    const auto executor = co_await asio::this_coro::executor;
    asio::ip::tcp::acceptor acceptor(executor, {asio::ip::address_v4::loopback(), 0});
    asio::ip::tcp::socket sender(executor);
    sender.connect(acceptor.local_endpoint());
    sender.set_option(asio::socket_base::linger(true, 0));  // Or a long run would use up the ports.
    asio::ip::tcp::socket receiver = acceptor.accept();
    char own = 0;
    const auto buffer =
        asio::buffer(self_->borrowed != nullptr ? &self_->borrowed->at(self_->reads++) : &own, 1);

    co_await (asio::async_read(receiver, buffer, asio::use_awaitable) || send(sender, moment()));
  }

  static asio::awaitable<void> send(asio::ip::tcp::socket& sender, microseconds delay) {
    co_await pause(delay);
    co_await sender.async_send(asio::buffer("x", 1), asio::use_awaitable);
  }

  /// Starts a handler, which belongs to no request, and a task that nobody waits for.
  void detach() {
    asio::post(on_.pool, [&book = on_.book, &poster = *self_] {
      book.expect(marker.get() == nullptr && !this_task::deadline(), poster, "rule 3: a handler had context");
    });
    if (!is_leaf()) execute(on_.pool, plan("execute", false));
  }

  void execute(auto& host, job& child) {
    const auto offer = [&](auto body) { host.execute(child.options, std::move(body)); };
    if (const auto error = thrown_by([&] { with_body(child, offer); })) on_.book.tell(child, error);
  }

  /// Makes a group and its members. Returns true to join it, and false to leave that to its destructor.
  bool fill(std::optional<task_group>& group, std::list<loan>& members) {
    group_options options;
    if (roll_.one_in(3)) options.tenant = self_->request;
    if (roll_.one_in(3)) options.timeout = limit();
    if (may_hold_back() && roll_.one_in(3)) options.max_running = 1;
    const time_point before = steady_clock::now();
    if (on_.book.hear_code(thrown_by([&] { group.emplace(on_.pool, options); }))) return false;
    const time_point after = steady_clock::now();
    for (std::size_t left = 1 + roll_.below(3); left != 0; --left) {
      job& member = plan("member", false);
      member.maker = self_;
      if (member.tenant.empty()) member.tenant = options.tenant.empty() ? self_->tenant : options.tenant;
      if (options.timeout) member.group_from = before + *options.timeout;
      if (options.timeout) member.group_to = after + *options.timeout;
      execute(*group, members.emplace_back(on_.book, member).task);
    }
    dawdle();
    if (roll_.one_in(6)) group->cancel();
    return !roll_.one_in(4);
  }

  void joined(const std::list<loan>& members, const std::exception_ptr& error) const {
    on_.book.hear(error);
    for (const loan& member : members) on_.book.joined(member.task, error);
  }

  std::optional<task_local<std::uint64_t>::scope> maybe_set_local() {
    check_context();
    if (!roll_.one_in(3)) return std::nullopt;
    local_ = 1 + roll_.below(SIZE_MAX);
    return marker.set(local_);
  }

  static asio::awaitable<void> pause(microseconds length) {
    asio::steady_timer timer(co_await asio::this_coro::executor, length);
    co_await timer.async_wait(asio::use_awaitable);
  }
  static asio::awaitable<void> cancel_after(asio::awaitable<void> work, microseconds length) {
    co_await (std::move(work) || pause(length));
  }

  actor fork() {
    actor copy = *this;
    copy.roll_ = roll_.fork();
    return copy;
  }
  std::size_t steps() { return 1 + roll_.below(2); }
  [[nodiscard]] bool is_leaf() const { return self_->depth == deepest; }
  [[nodiscard]] bool may_hold_back() const { return !on_.waits_for_room || self_->depth + 1 == deepest; }

  stage on_;
  job* self_;
  test::dice roll_;
  std::uint64_t local_;
};

}  // namespace millrace::stress::mixed
