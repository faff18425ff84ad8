#pragma once

// Lets a pool's threads wait in Asio's reactor and run its operations. Every private name of Asio's that this
// needs is in this file. Where they are not known to apply, Asio polls on a thread of its own.

#include <millrace/detail/io_driver.hpp>
#include <millrace/detail/task_access.hpp>

#include <boost/asio/detail/config.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/version.hpp>
#include <future>
#include <utility>

namespace millrace::detail {

/// A reactor takes no lock as it shuts down, so the thread of Asio's own scheduler must have left it by then.
/// Shutting that scheduler down first would not do: a resolver's thread may still be posting to it.
class asio_thread_stopper final : private boost::asio::detail::operation {
 public:
  using scheduler = boost::asio::detail::io_context_impl;

  static void stop(scheduler& target) {
    if (target.can_dispatch() || target.stopped()) return target.stop();
    asio_thread_stopper request;
    const std::future<void> stopped = request.stopped_.get_future();
    target.post_immediate_completion(&request, false);
    stopped.wait();
  }

 private:
  asio_thread_stopper() : boost::asio::detail::operation(&run) {}

  static void run(void* owner, boost::asio::detail::operation* self,
                  const boost::system::error_code& /*error*/, std::size_t /*bytes*/) {
    std::promise<void> stopped = std::move(static_cast<asio_thread_stopper*>(self)->stopped_);
    if (owner != nullptr) static_cast<scheduler*>(owner)->stop();
    stopped.set_value();
  }

  std::promise<void> stopped_;
};

}  // namespace millrace::detail

#if defined(BOOST_ASIO_HAS_EPOLL) && defined(BOOST_ASIO_HAS_TIMERFD) && defined(BOOST_ASIO_HAS_THREADS) && \
    !defined(BOOST_ASIO_HAS_IO_URING_AS_DEFAULT) && !defined(BOOST_ASIO_NO_TYPEID) &&                      \
    BOOST_VERSION < 109200 && !defined(MILLRACE_DISABLE_POLLING)

#include <sys/timerfd.h>
#include <unistd.h>

#include <boost/asio/detail/scheduler.hpp>  // The reactor's header needs it first.

#include <boost/asio/detail/reactor.hpp>
#include <boost/asio/detail/scheduler_thread_info.hpp>
#include <boost/asio/detail/service_registry.hpp>
#include <boost/asio/detail/throw_error.hpp>
#include <cerrno>
#include <chrono>
#include <memory>
#include <mutex>
#include <string_view>
#include <type_traits>
#include <typeinfo>

namespace millrace::detail {

namespace asio = boost::asio;

/// Pointers to Asio's private members, which an explicit instantiation may name.
namespace asio_member {

template <int Number>
struct key {
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
  friend constexpr auto pointer(key);
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
};

template <int Number, auto Member>
struct definition {
  friend constexpr auto pointer(key<Number> /*name*/) { return Member; }
};

enum : int {
  queue,
  interrupted,
  marker,
  result,
  perform_io,
  registry,
  registry_mutex,
  first_service,
  next_service
};
template struct definition<queue, &asio::detail::scheduler::op_queue_>;
template struct definition<interrupted, &asio::detail::scheduler::task_interrupted_>;
template struct definition<marker, &asio::detail::scheduler::task_operation_>;
template struct definition<result, &asio::detail::scheduler_operation::task_result_>;
template struct definition<perform_io, &asio::detail::reactor::descriptor_state::perform_io>;
template struct definition<registry, &asio::execution_context::service_registry_>;
template struct definition<registry_mutex, &asio::detail::service_registry::mutex_>;
template struct definition<first_service, &asio::detail::service_registry::first_service_>;
template struct definition<next_service, &asio::execution_context::service::next_>;

template <int Number, class Object>
auto& of(Object& object) noexcept {
  return object.*pointer(key<Number>{});
}

}  // namespace asio_member

/// A scheduler that starts no thread. Its constructor takes a concurrency hint only in older Boost.
template <class Scheduler = asio::detail::scheduler>
class threadless_scheduler : public Scheduler {
  using get_task = typename Scheduler::get_task_func_type;
  static constexpr bool takes_hint =
      std::is_constructible_v<Scheduler, asio::execution_context&, int, bool, get_task>;

 protected:
  threadless_scheduler(asio::execution_context& context, get_task start)
    requires takes_hint
      : Scheduler(context, 0, false, start) {}
  threadless_scheduler(asio::execution_context& context, get_task start)
    requires(!takes_hint)
      : Scheduler(context, false, start) {}
};

/// Stands in a pool's context for Asio's scheduler, which no thread then runs. Asio still posts to it the
/// operations that finish without the reactor, and tries to interrupt its task for each. That call passes
/// them on to the pool.
class asio_driver final : public threadless_scheduler<>, private io_driver {
  using base = asio::detail::scheduler;
  using operations = asio::detail::op_queue<operation>;
  using service = asio::execution_context::service;

 public:
  /// Opens nothing and starts nothing until the context has its first I/O object.
  static void install(asio::execution_context& context, pool_core& pool) {
    if (asio::has_service<base>(context)) return;  // A service_maker has had Asio start its own thread.
    auto driver = std::make_unique<asio_driver>(context, pool);
    // asio::add_service() is deprecated, and make_service() would register it under its own type.
    asio_member::of<asio_member::registry>(context)->add_service<base>(driver.get());
    set_io_driver(pool, *driver.release());
  }

  /// Once the pool has joined its own threads.
  static void stop_polling(asio::execution_context& context) {
    auto& found = asio::use_service<base>(context);
    // By name, since another shared object may have made it, with a `type_info` of its own.
    if (std::string_view(typeid(found).name()) != typeid(asio_driver).name())
      asio_thread_stopper::stop(found);
  }

  /// Asio recycles its small allocations only on threads that are inside a frame.
  static void run_in_frame(task& body) {
    asio::detail::thread_info_base info;
    asio::detail::thread_context key;
    const thread_call_stack::context frame(&key, info);
    body();
  }

  asio_driver(asio::execution_context& context, pool_core& pool)
      : threadless_scheduler(context, &start),
        pool_(pool),
        services_(*asio_member::of<asio_member::registry>(context)) {}
  asio_driver(const asio_driver&) = delete;
  asio_driver& operator=(const asio_driver&) = delete;
  ~asio_driver() override {
    if (timer_ != -1) ::close(timer_);
  }

 private:
  /// The storage of a task that runs one operation.
  struct ready_operation {
    operation* pending;  // Null once it has run.
    asio_driver* driver;
    /// Zero unless `pending` is a descriptor. Copied, since the reactor may report it again before this runs.
    unsigned events;
  };

  struct forwarder final : asio::detail::scheduler_task {
    explicit forwarder(asio_driver& owner) noexcept : driver(owner) {}
    void run(long /*microseconds*/, operations& /*ready*/) override {}
    // Under the scheduler's lock.
    void interrupt() override {
      asio_member::of<asio_member::interrupted, base>(driver) = false;
      driver.post_all(asio_member::of<asio_member::queue, base>(driver));
    }
    asio_driver& driver;
  };

  /// Asio calls this for the first I/O object, under the scheduler's lock.
  static asio::detail::scheduler_task* start(asio::execution_context& context) {
    auto& self = static_cast<asio_driver&>(asio::use_service<base>(context));
    self.reactor_ = &asio::use_service<asio::detail::reactor>(context);
    if (self.timer_ == -1) self.open_timer();
    start_io(self.pool_);
    asio_member::of<asio_member::interrupted, base>(self) = false;
    return &self.forwarder_;
  }

  /// A resolver posts to the scheduler without ever asking for the reactor, and nothing tells of its
  /// creation.
  void start_if_needed() noexcept override {
    if (newest_service() == checked_service_.load(relaxed)) return;
    try {
      bool has_resolver = false;
      const service* newest = nullptr;
      {
        const std::lock_guard lock(asio_member::of<asio_member::registry_mutex>(services_));
        newest = asio_member::of<asio_member::first_service>(services_);
        for (const service* at = newest; at != nullptr;
             at = asio_member::of<asio_member::next_service>(*at)) {
          has_resolver =
              has_resolver || std::string_view(typeid(*at).name()).find("resolver") != std::string_view::npos;
        }
      }
      if (has_resolver) init_task();
      checked_service_.store(newest, relaxed);
    } catch (const std::exception&) {
      // Ignored: the next piece of work tries again, and its start passes on what was posted meanwhile.
    }
  }

  // Asio writes this pointer under a lock that is too slow to take for each piece of work. A racing write
  // does no harm: whoever uses a resolver has already seen it registered.
  __attribute__((no_sanitize("thread"), noinline)) const service* newest_service() const noexcept {
    return *static_cast<service* const volatile*>(
        &(services_.*pointer(asio_member::key<asio_member::first_service>{})));
  }

  std::size_t poll(time_point real_deadline) noexcept override {
    const bool waits = real_deadline != at_once && wake_by(real_deadline);
    operations ready;
    reactor_->run(waits ? -1 : 0, ready);
    std::size_t found = 0;
    while (!ready.empty()) {
      operation* next = pop(ready);
      if (static_cast<void*>(next) == timer_state_) continue;
      push_io_operation(pool_, task_for(*next, asio_member::of<asio_member::result>(*next)));
      ++found;
    }
    return found;
  }

  void interrupt() noexcept override { reactor_->interrupt(); }

  /// The reactor's own timeout counts in milliseconds, which would make scheduled tasks late.
  void open_timer() {
    const int timer = ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    const int error = timer == -1 ? errno : reactor_->register_descriptor(timer, timer_state_);
    if (error != 0 && timer != -1) ::close(timer);
    asio::detail::throw_error(boost::system::error_code(error, boost::system::system_category()), "timerfd");
    timer_ = timer;
  }

  /// False if the deadline has passed. A timer that is set for earlier is left alone, to save the system
  /// call.
  bool wake_by(time_point real_deadline) noexcept {
    if (real_deadline == never) return true;
    const time_point now = std::chrono::steady_clock::now();
    if (real_deadline <= now) return false;
    if (now < timer_expiry_ && timer_expiry_ <= real_deadline) return true;
    const auto seconds = std::chrono::floor<std::chrono::seconds>(real_deadline.time_since_epoch());
    itimerspec when{};
    when.it_value.tv_sec = static_cast<std::time_t>(seconds.count());
    when.it_value.tv_nsec = static_cast<long>((real_deadline.time_since_epoch() - seconds).count());
    ::timerfd_settime(timer_, TFD_TIMER_ABSTIME, &when, nullptr);
    timer_expiry_ = real_deadline;
    return true;
  }

  static operation* pop(operations& queue) noexcept {
    operation* first = queue.front();
    queue.pop();
    return first;
  }

  void post_all(operations& ready) noexcept {
    while (!ready.empty()) {
      operation* next = pop(ready);
      if (next != &asio_member::of<asio_member::marker, base>(*this))
        post_io_operation(pool_, task_for(*next, 0));
    }
  }

  task task_for(operation& ready, unsigned events) noexcept {
    static constexpr task_operations run_operation{&complete, &destroy, sizeof(ready_operation)};
    return task_access::make(run_operation, ready_operation{&ready, this, events});
  }

  static void complete(void* storage) {
    auto& ready = stored<ready_operation>(storage);
    operation* finished = std::exchange(ready.pending, nullptr);
    if (ready.events != 0) finished = ready.driver->read_and_write(finished, ready.events);
    // Outside the scheduler's frame, where Asio would keep continuations back until the handler returns.
    if (finished != nullptr) finished->complete(static_cast<base*>(ready.driver), {}, 0);
  }

  /// Returns the first operation that this finishes, if any, and posts the others.
  operation* read_and_write(void* descriptor, unsigned events) {
    auto* state = static_cast<asio::detail::reactor::per_descriptor_data>(descriptor);
    asio::detail::scheduler_thread_info info;
    info.private_outstanding_work = 0;
    const thread_call_stack::context frame(this, info);
    operation* first = (state->*pointer(asio_member::key<asio_member::perform_io>{}))(events);
    post_all(info.private_op_queue);
    return first;
  }

  static void destroy(void* storage) noexcept {
    if (operation* pending = stored<ready_operation>(storage).pending) pending->destroy();
  }

  pool_core& pool_;
  asio::detail::service_registry& services_;
  forwarder forwarder_{*this};
  atomic<const service*> checked_service_{nullptr};

  // Set before start_io().
  asio::detail::reactor* reactor_ = nullptr;
  int timer_ = -1;
  asio::detail::reactor::per_descriptor_data timer_state_ = nullptr;

  time_point timer_expiry_{};  // Belongs to the thread that polls.
};

}  // namespace millrace::detail

#else

#include <boost/asio/post.hpp>

namespace millrace::detail {

struct asio_driver {
  static void install(boost::asio::execution_context& /*context*/, pool_core& /*pool*/) noexcept {}

  static void stop_polling(boost::asio::execution_context& context) {
    using scheduler = asio_thread_stopper::scheduler;
    if (!boost::asio::has_service<scheduler>(context)) return;
    asio_thread_stopper::stop(boost::asio::use_service<scheduler>(context));
  }

  static void run_in_frame(task& body) {
    boost::asio::io_context context(1);
    boost::asio::post(context, [&body] { body(); });
    context.run();
  }
};

}  // namespace millrace::detail

#endif
