#include <millrace/settings.hpp>

#include "patch.hpp"

#include <cerrno>
#include <cstddef>
#include <fstream>
#include <stdexcept>
#include <system_error>

namespace millrace {
namespace {

/// As UTF-8, since `path::string()` throws on Windows for a name outside the code page.
std::string name_of(const std::filesystem::path& file) {
  const std::u8string name = file.u8string();
  return {name.begin(), name.end()};
}

/// Reads no further than settings could reach, in case the path names a log or a device.
std::string read_file(const std::filesystem::path& file) {
  constexpr std::size_t most_bytes = 1 << 20;
  std::string text(most_bytes + 1, '\0');
  errno = 0;
  std::ifstream input(file, std::ios::binary);
  input.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!input.is_open() || input.bad()) {
    const int cause = errno == 0 ? EIO : errno;
    throw std::system_error(cause, std::generic_category(), "millrace: cannot read " + name_of(file));
  }
  text.resize(static_cast<std::size_t>(input.gcount()));
  if (text.size() > most_bytes) throw std::invalid_argument("the settings are longer than 1 MiB");
  return text;
}

}  // namespace

void apply_settings(pool_control& pool, std::string_view json) {
  pool.reconfigure(admin_detail::parse_patch(json, pool.config()));
}

void load_settings(pool_control& pool, const std::filesystem::path& file) {
  try {
    apply_settings(pool, read_file(file));
  } catch (const std::invalid_argument& mistake) {
    throw std::invalid_argument(name_of(file) + ": " + mistake.what());
  }
}

}  // namespace millrace
