#pragma once

#include <millrace/detail/asio/ts_members.hpp>
#include <millrace/detail/local_values.hpp>
#include <millrace/detail/strand_api.hpp>

#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/executor.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/execution/prefer_only.hpp>
#include <boost/asio/execution/relationship.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>
#include <concepts>
#include <type_traits>
#include <utility>

namespace millrace::detail {

namespace asio = boost::asio;

/// Whether a property asks for the tracked copy of an executor, through which an operation completes.
template <class Property, class Tracked = asio::execution::outstanding_work_t::tracked_t>
concept tracking =
    std::same_as<Property, Tracked> || std::same_as<Property, asio::execution::prefer_only<Tracked>>;

/// Whether it is the one that `asio::post` and `asio::defer` ask for last.
template <class Property>
concept posting =
    std::convertible_to<Property, asio::execution::relationship_t> ||
    std::same_as<Property, asio::execution::prefer_only<asio::execution::relationship_t::fork_t>> ||
    std::same_as<Property, asio::execution::prefer_only<asio::execution::relationship_t::continuation_t>>;

inline const void* family_of(const store_ptr& store) noexcept { return store.get(); }

inline void call_with(const store_ptr& store, scope_ptr branch, inline_call function) {
  locals_frame frame(store);
  frame.switch_to(std::move(branch));
  function();
}

/// Runs functions on `Inner`, with the task-locals of `Store`: a `store_ptr`, or the `strand_ptr` of a guest.
/// Has the properties of `Inner`. One that `Resumes` runs them on the branch where it was made.
template <class Inner, class Store = store_ptr, bool Resumes = false>
class locals_executor : public ts_members<locals_executor<Inner, Store, Resumes>> {
 public:
  using inner_executor_type = Inner;

  locals_executor(Inner inner, Store store, scope_ptr branch) noexcept
      : inner_(std::move(inner)), store_(std::move(store)), branch_(std::move(branch)) {}
  // Asio needs these to be noexcept, which `intrusive_ptr` does not say of its copies.
  locals_executor(const locals_executor&) noexcept = default;
  locals_executor(locals_executor&&) noexcept = default;
  locals_executor& operator=(const locals_executor&) noexcept = default;
  locals_executor& operator=(locals_executor&&) noexcept = default;
  ~locals_executor() = default;

  /// The executor that `with_task_locals` was given.
  [[nodiscard]] const Inner& get_inner_executor() const noexcept { return inner_; }

  template <class F>
    requires std::invocable<std::decay_t<F>&>
  void execute(F&& function) const {
    scope_ptr branch = branch_for_function(family_of(store_), resumed(), !never_blocks());
    inner_.execute([store = store_, branch = std::move(branch), call = std::forward<F>(function)]() mutable {
      call_with(store, std::move(branch), {std::in_place, call});
    });
  }

  template <class Property>
    requires asio::can_query<const Inner&, Property>::value
  [[nodiscard]] decltype(auto) query(const Property& property) const
      noexcept(asio::is_nothrow_query<const Inner&, Property>::value) {
    return asio::query(inner_, property);
  }

  template <class Property>
    requires asio::can_require<const Inner&, Property>::value
  [[nodiscard]] auto require(const Property& property) const {
    return around<Property>(asio::require(inner_, property));
  }

  template <class Property>
    requires asio::can_prefer<const Inner&, Property>::value
  [[nodiscard]] auto prefer(const Property& property) const {
    return around<Property>(asio::prefer(inner_, property));
  }

  bool operator==(const locals_executor& other) const noexcept {
    return store_ == other.store_ && inner_ == other.inner_;
  }

 private:
  template <class Property, class Other>
  [[nodiscard]] locals_executor<Other, Store, Resumes || tracking<Property>> around(
      Other inner) const noexcept {
    if constexpr (Resumes && posting<Property>) begin_post(family_of(store_), branch_);
    return {std::move(inner), store_,
            tracking<Property> ? branch_for_copy(family_of(store_), resumed()) : branch_};
  }

  [[nodiscard]] resumed_branch resumed() const noexcept { return Resumes ? &branch_ : nullptr; }

  [[nodiscard]] bool never_blocks() const {
    return asio::query(inner_, asio::execution::blocking) == asio::execution::blocking_t::never;
  }

  Inner inner_;
  Store store_;
  scope_ptr branch_;
};

}  // namespace millrace::detail
