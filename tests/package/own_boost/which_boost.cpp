#include <millrace/errors.hpp>

#include <boost/version.hpp>
#include <cstdio>

int main() {
#ifdef MARKED_BOOST
  std::printf("%s with the marked Boost\n", millrace::error_category().name());
#else
  std::printf("%s with the system's Boost\n", millrace::error_category().name());
#endif
}
