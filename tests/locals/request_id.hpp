#pragma once

#include <millrace/task_local.hpp>

#include <string>

namespace millrace::test {

inline const task_local<std::string> request_id;

inline std::string current_id() { return request_id.get() != nullptr ? *request_id.get() : "none"; }

}  // namespace millrace::test
