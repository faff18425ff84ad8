#pragma once

namespace millrace::test {

inline void nothing() {}

}  // namespace millrace::test
