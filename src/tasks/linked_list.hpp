#pragma once

#include <concepts>

namespace millrace::detail {

template <class T>
class linked_list;

/// Lets a `T` be in one `linked_list` at a time.
template <class T>
class list_link {
 public:
  list_link() = default;
  list_link(const list_link&) = delete;
  list_link& operator=(const list_link&) = delete;

  [[nodiscard]] bool linked() const noexcept { return element_ != nullptr; }
  /// Does nothing if it is in no list.
  void unlink() noexcept {
    if (!linked()) return;
    previous_->next_ = next_;
    next_->previous_ = previous_;
    element_ = nullptr;
  }

 private:
  friend linked_list<T>;

  list_link* previous_ = this;
  list_link* next_ = this;
  T* element_ = nullptr;
};

/// Owns nothing and allocates nothing. Not thread-safe.
template <class T>
class linked_list {
 public:
  [[nodiscard]] bool empty() const noexcept { return front() == nullptr; }
  /// Null if it is empty, as is back().
  [[nodiscard]] T* front() const noexcept { return ring_.next_->element_; }
  [[nodiscard]] T* back() const noexcept { return ring_.previous_->element_; }

  /// The element after that of `link`, or null.
  [[nodiscard]] static T* after(const list_link<T>& link) noexcept { return link.next_->element_; }

  void push_back(list_link<T>& link, T& element) noexcept { link_before(ring_, link, element); }

  /// Before the first element that `comes_later`. The list is sorted that way.
  void insert(list_link<T>& link, T& element, std::predicate<const T&> auto comes_later) noexcept {
    if (empty() || !comes_later(*back())) return push_back(link, element);
    list_link<T>* next = ring_.next_;
    while (!comes_later(*next->element_)) next = next->next_;
    link_before(*next, link, element);
  }

  /// The first that is `wanted`, or null. That function may unlink the element that it is given.
  T* find(std::predicate<T&> auto wanted) const noexcept {
    for (const list_link<T>* at = ring_.next_; at != &ring_;) {
      T* element = at->element_;
      at = at->next_;
      if (wanted(*element)) return element;
    }
    return nullptr;
  }

  void for_each(std::invocable<T&> auto visit) const noexcept {
    find([&visit](T& element) {
      visit(element);
      return false;
    });
  }

 private:
  static void link_before(list_link<T>& next, list_link<T>& link, T& element) noexcept {
    link.element_ = &element;
    link.next_ = &next;
    link.previous_ = next.previous_;
    next.previous_->next_ = &link;
    next.previous_ = &link;
  }

  list_link<T> ring_;
};

}  // namespace millrace::detail
