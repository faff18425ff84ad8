// For libFuzzer. An input is an expression, and its hash picks a zone and a time. With the empty zone, the
// expression must name its own.

#include <millrace/cron.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string_view>

namespace {

using millrace::wall_time;

void require(bool holds) {
  if (!holds) std::abort();
}

void check_next_time(const millrace::cron& times, wall_time after) {
  const auto next = times(after);
  if (!next) return;
  require(*next > after);
  require(times(*next - wall_time::duration(1)) == next);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::array zones{"", "UTC", "Australia/Lord_Howe", "America/Havana", "Pacific/Apia"};
  const std::string_view expression(reinterpret_cast<const char*>(data), size);
  const std::size_t hash = std::hash<std::string_view>()(expression);
  try {
    const millrace::cron times(expression, zones[hash % zones.size()]);
    check_next_time(times, wall_time(wall_time::duration(static_cast<wall_time::rep>(hash))));
    check_next_time(times, wall_time::min());
    require(!times(wall_time::max()));
  } catch (const std::invalid_argument& refusal) {
    const std::string_view message = refusal.what();
    require(std::ranges::all_of(message, [](char each) { return each >= ' ' && each <= '~'; }));
  }
  return 0;
}
