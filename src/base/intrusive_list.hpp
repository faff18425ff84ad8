#pragma once

#include <millrace/errors.hpp>

#include <boost/intrusive/list.hpp>

namespace millrace::detail {

/// Unlinks itself when destroyed. Call `unlink()` first where that needs a lock.
using list_hook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// A list whose elements can leave it through their own `Hook`. It owns and allocates nothing.
template <class T, list_hook T::* Hook>
using intrusive_list = boost::intrusive::list<T, boost::intrusive::member_hook<T, list_hook, Hook>,
                                              boost::intrusive::constant_time_size<false>>;

}  // namespace millrace::detail
