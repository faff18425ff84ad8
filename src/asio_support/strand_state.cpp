#include "asio_support/strand_state.hpp"

#include "asio_support/coroutine_step.hpp"
#include "asio_support/outside_task.hpp"
#include "core/pool/handlers.hpp"
#include "core/pool/outstanding_work.hpp"
#include "core/pool/use_guard.hpp"
#include "wait/strand_chain.hpp"

#include <optional>

namespace millrace::detail {
namespace {

/// Asio passes a cancellation from a coroutine to those that it has spawned by dispatching to them, so a
/// stopped pool still runs what is dispatched from inside a coroutine.
bool is_inside_coroutine() noexcept {
  for (const auto* at = &strand_chain::own(); at != nullptr; at = at->outer) {
    if (at->strand != nullptr && at->strand->coroutine() != nullptr) return true;
  }
  return false;
}

}  // namespace

/// A reference whose weight exceeds anything that `references_inside_` can subtract. A ticket owns one.
class strand_state::hold {
 public:
  hold() noexcept = default;
  explicit hold(strand_state& strand) noexcept { take(strand); }
  hold(strand_state* ticket, std::adopt_lock_t /*tag*/) noexcept : strand_(ticket) {}
  hold(hold&& other) noexcept : strand_(other.give_away()) {}
  hold& operator=(hold&&) = delete;

  ~hold() {
    // Each holder's writes happen before the last one's delete.
    if (strand_ != nullptr && strand_->references_.fetch_sub(weight, acq_rel) == weight) delete strand_;
  }

  void take(strand_state& strand) noexcept {
    if (std::exchange(strand_, &strand) == nullptr) strand.references_.fetch_add(weight, relaxed);
  }

  strand_state* give_away() noexcept { return std::exchange(strand_, nullptr); }

 private:
  static constexpr std::int64_t weight = std::int64_t{1} << 32U;

  strand_state* strand_ = nullptr;
};

/// Makes a strand this thread's current one, with its coroutine's identity. Needs a `hold`.
class strand_state::inside {
 public:
  [[gnu::always_inline]] explicit inside(strand_state& strand, bool is_ticket = false) noexcept
      : strand_(strand), outer_(strand_chain::own()) {
    if (strand.coroutine_) {
      step_.emplace(*strand.coroutine_, strand.pool_, !strand.encloses_this_thread());
    } else if (!is_ticket) {  // That is a handler already.
      handler_.emplace();
    }
    strand_chain::own() = {&strand, &outer_};
  }
  inside(const inside&) = delete;
  inside& operator=(const inside&) = delete;

  [[gnu::always_inline]] ~inside() {
    if (step_) strand_.coroutine_->forget_what_has_ended();
    step_.reset();
    strand_chain::own() = outer_;
    if (const std::int64_t made = std::exchange(strand_.references_inside_, 0); made != 0) {
      strand_.references_.fetch_add(made, relaxed);
    }
  }

  void switch_to(scope_ptr branch) {
    if (step_) step_->locals.switch_to(std::move(branch));
  }

  void run(std::unique_ptr<strand_handler> handler) {
    switch_to(std::move(handler->branch));
    handler->run();
  }

 private:
  strand_state& strand_;
  const strand_chain outer_;
  std::optional<coroutine_step> step_;
  std::optional<outside_task> handler_;
};

void strand_state::retain() noexcept {
  if (current_strand() == this) {
    ++references_inside_;
  } else {
    references_.fetch_add(1, relaxed);
  }
}

void strand_state::release() noexcept {
  if (current_strand() == this) {
    --references_inside_;
  } else if (references_.fetch_sub(1, acq_rel) == 1) {
    delete this;
  }
}

bool strand_state::encloses_this_thread() const noexcept {
  for (const auto* at = &strand_chain::own(); at != nullptr; at = at->outer) {
    if (at->strand == this) return true;
  }
  return false;
}

void strand_state::post(std::unique_ptr<strand_handler> handler, bool may_run_here) {
  if (shared_) return post_to_shared(std::move(handler), may_run_here);
  if (!may_run_here) {
    return current_strand() == this ? queue_.push_inside(std::move(handler)) : push(std::move(handler));
  }
  if (encloses_this_thread()) return inside(*this).run(std::move(handler));
  if (pool_.signalled(signal::stopping) && is_inside_coroutine()) handler->survives_stop = true;
  if (!may_run_inline(pool_) || !queue_.try_enter_idle()) return push(std::move(handler));
  hold held(*this);
  queue_.push_inside(std::move(handler));
  run_and_leave(held, false);
}

void strand_state::post_to_shared(std::unique_ptr<strand_handler> handler, bool may_run_here) {
  auto step = [this, held = hold(*this), handler = std::move(handler)]() mutable {
    inside(*this).run(std::move(handler));
  };
  std::unique_ptr<strand_handler> joined = make_strand_handler(std::move(step));
  joined->survives_stop = is_coroutine_task();
  shared_->post(std::move(joined), may_run_here);
}

void strand_state::push(std::unique_ptr<strand_handler> handler) {
  // The handler may run, and release the strand, as soon as it is pushed.
  hold held;
  if (this_worker(pool_) != nullptr) {
    const strand_queue::change made = queue_.push(std::move(handler), [&] { held.take(*this); });
    if (made.became_ready) wake(held, made.needs_ticket);
    return;
  }
  // Other threads count on this ticket from the push on, so the pool must not terminate before it is queued.
  struct ticket_on_its_way {
    explicit ticket_on_its_way(pool_core& to) noexcept : in_use(to), outstanding(to) {}
    use_guard in_use;
    work_scope outstanding;
  };
  if (!accepts_outside_handlers(pool_)) return;
  std::optional<ticket_on_its_way> posting;
  const strand_queue::change made = queue_.push(std::move(handler), [&] {
    held.take(*this);
    if (!posting) posting.emplace(pool_);
  });
  if (made.became_ready) wake(held, made.needs_ticket);
}

/// If there is no memory for the ticket, the handlers are destroyed with it.
void strand_state::wake(hold& held, bool needs_ticket) {
  if (coroutine_) coroutine_->became_ready();
  if (!needs_ticket) return;
  task ticket = task_access::make(ticket_operations, held.give_away());
  queue_handler(pool_, ticket);
}

void strand_state::run_and_leave(hold& held, bool is_ticket) {
  struct leave_afterwards {
    ~leave_afterwards() { strand.leave(held); }
    strand_state& strand;
    hold& held;
  };
  const leave_afterwards leaving{*this, held};
  inside own(*this, is_ticket);
  // Run only the handlers that are here now, so that a strand that keeps posting starves no other work.
  const strand_handler* const last = queue_.last();
  const bool stopped = pool_.signalled(signal::stopping) && !is_coroutine_task();
  for (bool more = true; more;) {
    std::unique_ptr<strand_handler> next = queue_.pop();
    more = next.get() != last;
    if (!stopped || next->survives_stop) own.run(std::move(next));
  }
}

void strand_state::leave(hold& held) noexcept {
  const strand_queue::change made = queue_.leave();
  if (made.became_ready) pool_.reports().guard([&] { wake(held, made.needs_ticket); });
}

bool strand_state::watch() noexcept {
  coroutine_->watch();
  return queue_.is_ready();
}

bool strand_state::try_run() {
  if (!queue_.try_enter(false)) return false;
  hold held(*this);
  run_and_leave(held, false);
  return true;
}

void strand_state::run_guest_step(scope_ptr branch, inline_call step) {
  const hold held(*this);
  inside own(*this);
  own.switch_to(std::move(branch));
  step();
}

constinit const task_operations strand_state::ticket_operations{run_ticket, drop_ticket, sizeof(void*), true,
                                                                coroutine_of};

record_ptr strand_state::coroutine_of(const void* ticket) noexcept {
  const strand_coroutine* coroutine = (*std::launder(static_cast<strand_state* const*>(ticket)))->coroutine();
  return coroutine != nullptr ? coroutine->retained_record() : nullptr;
}

strand_state* strand_state::strand_of(const task& ticket) noexcept {
  return task_access::pointer_in<strand_state>(ticket, ticket_operations);
}

void strand_state::run_ticket(void* storage) {
  strand_state* strand = std::exchange(stored<strand_state*>(storage), nullptr);
  hold held(strand, std::adopt_lock);
  if (strand->queue_.try_enter(true)) strand->run_and_leave(held, true);
}

void strand_state::drop_ticket(void* storage) noexcept {
  strand_state* strand = stored<strand_state*>(storage);
  if (strand == nullptr) return;
  hold held(strand, std::adopt_lock);
  if (!strand->queue_.try_enter(true)) return;
  // Destroying a handler may post another, as a suspended coroutine does to have its frames destroyed.
  while (strand->queue_.pop()) strand->queue_.take_inbox();
  strand->leave(held);
}

bool strand_state::is_coroutine_task() const noexcept {
  return coroutine_ && coroutine_->record() != nullptr;
}

void strand_state::drop_stale_tickets(pool_core& pool) noexcept {
  const auto is_stale = [](const task& handler) {
    strand_state* strand = strand_of(handler);
    return strand != nullptr && strand->queue_.give_up_stale_ticket();
  };
  for (task ticket; pool.queues().handlers().try_pop_if(this_worker(pool)->index, is_stale, ticket);) {
    const hold held(strand_of(ticket), std::adopt_lock);
    task_access::disown(ticket);
  }
}

strand_state* current_strand() noexcept { return strand_chain::own().strand; }

strand_coroutine* current_coroutine() noexcept {
  const strand_state* strand = current_strand();
  return strand != nullptr ? strand->coroutine() : nullptr;
}

void note_awaited_admission(const task& work) noexcept {
  task_record* record = task_access::record(work);
  strand_coroutine* coroutine = current_coroutine();
  if (coroutine != nullptr && record != nullptr && record->is_resumable)
    coroutine->note_awaited({.task = record_ptr(record), .only_admission = true});
}

void note_awaited(task_record& awaited, await_role role) noexcept {
  if (strand_coroutine* coroutine = current_coroutine())
    coroutine->note_awaited({.task = record_ptr(&awaited), .role = role});
}

void note_awaited(const std::weak_ptr<limiter_waiter>& request) noexcept {
  if (strand_coroutine* coroutine = current_coroutine()) coroutine->note_limiter_request(request);
}

void intrusive_ptr_add_ref(strand_state* strand) noexcept { strand->retain(); }
void intrusive_ptr_release(strand_state* strand) noexcept { strand->release(); }

strand_ptr make_strand_state(pool_core& pool) { return new strand_state(pool, nullptr, nullptr); }

strand_ptr make_coroutine_strand(pool_core& pool, const strand_ptr& shared) {
  auto coroutine = std::make_unique<strand_coroutine>(current_locals(), nullptr);
  return new strand_state(pool, std::move(coroutine), shared ? &shared->root() : nullptr);
}

strand_ptr make_guest_strand(std::shared_ptr<pool_core> pool) {
  pool_core& home = *pool;
  return new strand_state(home, std::make_unique<strand_coroutine>(current_locals(), std::move(pool)),
                          nullptr);
}

void call_with(const strand_ptr& guest, scope_ptr branch, inline_call step) {
  guest->run_guest_step(std::move(branch), step);
}

const void* family_of(const strand_ptr& guest) noexcept { return &guest->coroutine()->locals(); }

void post_to_strand(strand_state& strand, std::unique_ptr<strand_handler> handler, bool may_run_here,
                    resumed_branch resumed) {
  if (strand_coroutine* coroutine = strand.coroutine())
    handler->branch = branch_for_function(&coroutine->locals(), resumed, may_run_here);
  strand.post(std::move(handler), may_run_here);
}

void call_in_strand(strand_state& strand, inline_call handler, resumed_branch resumed) {
  if (strand_coroutine* coroutine = strand.coroutine()) {
    scope_ptr branch = branch_for_function(&coroutine->locals(), resumed, true);
    locals_frame frame(coroutine->locals());
    frame.switch_to(std::move(branch));
    return handler();
  }
  const outside_task scope;
  handler();
}

void begin_post(const strand_state& strand, const scope_ptr& branch) noexcept {
  if (strand_coroutine* coroutine = strand.coroutine()) begin_post(&coroutine->locals(), branch);
}

scope_ptr branch_for_copy(const strand_state& strand, resumed_branch original) noexcept {
  strand_coroutine* coroutine = strand.coroutine();
  return coroutine != nullptr ? branch_for_copy(&coroutine->locals(), original) : nullptr;
}

bool is_current_strand(const strand_state& strand) noexcept { return current_strand() == &strand; }
bool runs_on_this_thread(const strand_state& strand) noexcept { return strand.root().encloses_this_thread(); }

bool is_same_strand(const strand_state* one, const strand_state* other) noexcept {
  return one == other || (one != nullptr && other != nullptr && &one->root() == &other->root());
}

// A completion is queued, so that it is counted and observed as any handler is. It then also runs outside
// Asio's frame, in which Asio would hold back the operations that it starts until it returns.
bool may_run_inline(const pool_core& pool) noexcept {
  if (!runs_on_this_thread(pool) || this_thread().io != io_phase::outside) return false;
  return !pool.signalled(signal::stopping) || is_inside_coroutine();
}

}  // namespace millrace::detail
