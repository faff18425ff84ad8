// The pool's strand, as far as it needs no Asio.
#pragma once

#include <millrace/detail/callable.hpp>
#include <millrace/detail/inline_call.hpp>
#include <millrace/detail/local_values.hpp>
#include <millrace/detail/recycler.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace millrace::detail {

class pool_core;
class strand_state;
class task_record;

void intrusive_ptr_add_ref(strand_state* strand) noexcept;
void intrusive_ptr_release(strand_state* strand) noexcept;
using strand_ptr = boost::intrusive_ptr<strand_state>;

/// A handler that waits in a strand.
class strand_handler : public recycled {
 public:
  virtual ~strand_handler() = default;
  virtual void run() = 0;

  strand_handler* next = nullptr;
  scope_ptr branch;            // Of a coroutine task's task-locals.
  bool survives_stop = false;  // A coroutine task needs it to unwind.
};

template <class F>
class strand_function final : public strand_handler {
 public:
  template <class G>
  strand_function(std::in_place_t /*tag*/, G&& function) : function_(std::forward<G>(function)) {}

  void run() override { static_cast<void>(detail::call(function_)); }

 private:
  F function_;
};

template <class F>
  requires callable_with<std::decay_t<F>>
std::unique_ptr<strand_handler> make_strand_handler(F&& function) {
  return std::make_unique<strand_function<std::decay_t<F>>>(std::in_place, std::forward<F>(function));
}

strand_ptr make_strand_state(pool_core& pool);
/// For one run of a coroutine task, which has this thread's task-locals. If `shared` is not null, the
/// handlers join those of that strand.
strand_ptr make_coroutine_strand(pool_core& pool, const strand_ptr& shared);

/// The same for a *guest*: a coroutine task on an executor that is not its pool's. Nothing is posted to this
/// strand. That executor keeps the steps apart, and runs each through call_with().
strand_ptr make_guest_strand(std::shared_ptr<pool_core> pool);
void call_with(const strand_ptr& guest, scope_ptr branch, inline_call step);
const void* family_of(const strand_ptr& guest) noexcept;

/// For the task-locals of the coroutine task that the strand was made for, if any.
void begin_post(const strand_state& strand, const scope_ptr& branch) noexcept;
scope_ptr branch_for_copy(const strand_state& strand, resumed_branch original) noexcept;

/// With `may_run_here` it is a dispatch.
void post_to_strand(strand_state& strand, std::unique_ptr<strand_handler> handler, bool may_run_here,
                    resumed_branch resumed = nullptr);
/// A dispatch to a strand that is_current_strand().
void call_in_strand(strand_state& strand, inline_call handler, resumed_branch resumed);
/// Whether the innermost handler on this thread is the strand's, so that a dispatch is a plain call.
bool is_current_strand(const strand_state& strand) noexcept;
bool runs_on_this_thread(const strand_state& strand) noexcept;
bool is_same_strand(const strand_state* one, const strand_state* other) noexcept;

}  // namespace millrace::detail
