// Coroutine tasks, against the workers that wait for them and the pool that closes.

#include "core/task/weak_record.hpp"
#include "interleavings/rig.hpp"
#include "support/errors.hpp"
#include "support/test_group.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/stop_callback.hpp>
#include <millrace/detail/strand_api.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace millrace::interleavings {
namespace {

/// A coroutine task with one suspension, which uses the core as `coroutine_record` and `co_spawn` do.
class simulated_coroutine {
 public:
  task make_task() { return detail::task_access::adopt(*new record(*this), {}); }

  /// Completes the operation that it awaits, which it may have yet to start.
  void complete_operation() {
    std::unique_lock lock(guard_);
    completed_ = true;
    std::unique_ptr<frame> suspended = std::move(suspended_);
    lock.unlock();
    if (suspended) resume(std::move(suspended), nullptr);
  }

  /// As Asio's services do when they shut down.
  void destroy_operation() {
    std::unique_lock lock(guard_);
    const std::unique_ptr<frame> suspended = std::move(suspended_);
    lock.unlock();
  }

  /// Runs in its first step.
  action before_suspending;
  bool has_frame = false;
  simulation::race_probe memory;

 private:
  class record final : public detail::result_record<void> {
   public:
    explicit record(simulated_coroutine& owner) noexcept : owner_(owner) {
      detail::make_coroutine_task(*this);
    }
    void invoke() override { owner_.start(*this); }

   private:
    void destroy_function() noexcept override {}
    simulated_coroutine& owner_;
  };

  /// Ends the task when it is destroyed.
  struct frame {
    ~frame() {
      owner.memory.write();
      on_stop.reset();

      owner.has_frame = false;
      detail::coroutine_ended(*task, std::move(error), false);
    }

    simulated_coroutine& owner;
    detail::record_ptr task;
    detail::strand_ptr strand;
    test::tracked_work work;
    std::exception_ptr error = detail::aborted_error();
    std::optional<detail::stop_callback<action>> on_stop{};
  };

  static void post(detail::strand_ptr strand, std::invocable auto step, bool dispatches = false) {
    detail::post_to_strand(*strand, detail::make_strand_handler(std::move(step)), dispatches);
  }

  void start(detail::task_record& task) {
    detail::pool_core& pool = *detail::coroutine_host(task);
    const detail::strand_ptr strand = detail::make_coroutine_strand(pool, nullptr);
    detail::work_started(pool);
    detail::coroutine_started(task, strand);
    has_frame = true;
    std::unique_ptr<frame> own(
        new frame{*this, detail::record_ptr(&task), strand, test::tracked_work(&pool)});
    post(strand, [this, own = std::move(own)]() mutable { first_step(std::move(own)); }, true);
  }

  void first_step(std::unique_ptr<frame> own) {
    check(own->task->running_here(), "a step knows its task");
    memory.write();
    own->on_stop.emplace(own->task->stop_token(),
                         [this, strand = own->strand] { post(strand, [this] { cancel_operation(); }); });
    if (before_suspending) before_suspending();
    std::unique_lock lock(guard_);
    if (!completed_) return suspended_.swap(own);
    lock.unlock();
    resume(std::move(own), nullptr);
  }

  void cancel_operation() {
    std::unique_lock lock(guard_);
    std::unique_ptr<frame> suspended = std::move(suspended_);
    lock.unlock();
    if (suspended) resume(std::move(suspended), detail::aborted_error());
  }

  static void resume(std::unique_ptr<frame> own, std::exception_ptr error) {
    const detail::strand_ptr strand = own->strand;
    post(strand, [own = std::move(own), error = std::move(error)]() mutable {
      check(own->task->running_here(), "a step knows its task");
      own->error = std::move(error);
      own.reset();
    });
  }

  detail::mutex guard_;  // Guards all below.
  std::unique_ptr<frame> suspended_;
  bool completed_ = false;
};

/// Submits the coroutine and waits for it, by its future or as the member of a group.
error_code submit_and_wait(rig& pool, simulated_coroutine& coroutine, task_options options = {}) {
  const error_code error = test::error_thrown_by([&] {
    task work = detail::with_options(coroutine.make_task(), std::move(options));
    if (coin()) {
      test::test_group group(*pool);
      group.execute(std::move(work));
      return group.join();
    }
    future<void> result = detail::make_future<void>(work);
    pool->execute(std::move(work));
    result.get();
  });
  check(!coroutine.has_frame, "nobody is told before the frame is gone");
  coroutine.memory.write();
  return error;
}

void wait_against_resumption() {
  simulated_coroutine coroutine;
  gate stuck;
  const std::size_t workers = between(1, 2);
  rig pool(fixed_pool(workers, 4));
  if (workers == 2 && coin()) pool.occupy_worker(stuck);
  std::optional<error_code> error;
  pool->execute([&] { error = submit_and_wait(pool, coroutine); });
  pool.race({[&] { coroutine.complete_operation(); }});
  await_rest();
  check(error == error_code(), "a worker resumes the coroutine that it waits for");
  stuck.open();
  pool->join();
}

void wait_against_a_handler_that_it_needs() {
  simulated_coroutine coroutine;
  rig pool(fixed_pool(1, 4));
  gate started;
  coroutine.before_suspending = [&] { started.open(); };
  std::optional<error_code> error;
  pool->execute([&] { error = submit_and_wait(pool, coroutine); });
  started.pass();
  if (coin()) await_rest();
  pool->post([&] { coroutine.complete_operation(); });
  await_rest();
  check(error == error_code(), "a spare runs the handler that a coroutine may need");
  pool->join();
}

void wait_behind_a_coroutine() {
  simulated_coroutine coroutine;
  rig pool(fixed_pool(1, 4));
  bool ended = false;
  pool->execute([&] {
    pool->execute({.key = "k"}, coroutine.make_task());
    pool->submit({.key = "k"}, [&] { coroutine.memory.write(); }).get();
    ended = true;
  });
  if (coin()) await_rest();
  coroutine.complete_operation();
  await_rest();
  check(ended, "a spare resumes the coroutine that a wait needs");
  pool->join();
}

void stop_against_a_wait() {
  simulated_coroutine coroutine;
  rig pool(any_pool());
  gate started;
  coroutine.before_suspending = [&] { started.open(); };
  const auto wait = [&] {
    static_cast<void>(submit_and_wait(pool, coroutine));
    started.open();
  };
  const bool on_worker = coin();
  pool.race({[&] { on_worker ? pool->execute(wait) : wait(); }}, [&] {
    started.pass();
    if (coin()) await_rest();
    // Its second may pass at any step here, and the frame then goes with the pool.
    const time_point before = simulation::now();
    pool->stop();
    pool->join();
    check(!coroutine.has_frame || simulation::now() >= before + tick, "a stop lets a coroutine unwind");
    coroutine.destroy_operation();
    pool.destroy_pool();
  });
}

void destructor_against_resumption() {
  simulated_coroutine coroutine;
  rig pool(fixed_pool(between(1, 2), 4));
  const test::tracked_work keeps_the_core = pool->track_work();
  pool->execute({.key = "k"}, coroutine.make_task());
  future<void> held = pool->submit({.key = "k"}, [&] { coroutine.memory.write(); });
  if (coin()) pool->post([&] { coroutine.complete_operation(); });
  const time_point before = simulation::now();
  pool.destroy_pool();
  check(!test::error_of(held) || simulation::now() >= before + tick,
        "the destructor runs the tasks behind a coroutine");
  coroutine.destroy_operation();
}

void dump_against_ending() {
  simulated_coroutine first, second;
  rig pool(fixed_pool(between(1, 2), 4));
  pool->execute({.name = "first", .key = "k"}, first.make_task());
  pool->execute({.name = "second"}, second.make_task());
  future<void> held = pool->submit({.key = "k"}, [] {});
  pool.race({[&] { first.complete_operation(); }, [&] { second.complete_operation(); },
             [&] {
               const pool_dump dump = pool->dump();
               check(dump.deadlocks.empty(), "a dump sees no deadlock where there is none");
               for (const coroutine_group& group : dump.suspended)
                 check(group.count == 1 && !group.oldest.name.empty(), "a dump sees each coroutine once");
             }});
  check(!test::error_thrown_by([&] { held.get(); }), "a dump holds nothing up");
  pool->join();
}

void weak_reference_against_the_last_owner() {
  task work = detail::make_recorded_task<std::shared_ptr<int>>([] { return std::make_shared<int>(); }, {});
  detail::record_ptr owner = detail::task_access::record(work);
  work();
  detail::weak_record weak(owner.get());
  race({[&] { owner = nullptr; },
        [&] {
          const detail::weak_record copy = weak;
          weak = {};
          if (const detail::record_ptr locked = copy.lock())
            check(locked->succeeded(), "an owner finds the result");
        }});
}

const scenario_group coroutines("Coroutines", resizing::left_out,
                                {{"WaitAgainstResumption", wait_against_resumption},
                                 {"WaitAgainstAHandlerThatItNeeds", wait_against_a_handler_that_it_needs},
                                 {"WaitBehindACoroutine", wait_behind_a_coroutine},
                                 {"StopAgainstAWait", stop_against_a_wait},
                                 {"DestructorAgainstResumption", destructor_against_resumption},
                                 {"DumpAgainstEnding", dump_against_ending},
                                 {"WeakReferenceAgainstTheLastOwner",
                                  weak_reference_against_the_last_owner}});

}  // namespace
}  // namespace millrace::interleavings
