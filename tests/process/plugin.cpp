// A plugin with a copy of the library of its own.

#include "support/test_pool.hpp"

extern "C" [[gnu::visibility("default")]] void submit_and_cancel(const millrace::test::test_pool& pool) {
  pool.submit([] {}).cancel();
}
