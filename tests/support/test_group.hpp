#pragma once

#include "support/test_pool.hpp"

#include <millrace/detail/group_base.hpp>
#include <millrace/detail/submission.hpp>

#include <utility>

namespace millrace::test {

/// A whole `task_group` without Asio.
class test_group : public detail::submission<detail::group_base> {
 public:
  explicit test_group(const test_pool& pool, group_options options = {})
      : submission(pool.core(), std::move(options)) {}

  using submission::core;
};

}  // namespace millrace::test
