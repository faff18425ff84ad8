#pragma once

namespace millrace::test {

inline int answer() { return 42; }

}  // namespace millrace::test
