#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace millrace::test {

/// A connection to a port on loopback that sends any bytes, valid HTTP or not. A read that is still waiting
/// after `patience` throws.
class raw_client {
 public:
  explicit raw_client(std::uint16_t port, std::string_view first_bytes = {});
  raw_client(const raw_client&) = delete;
  raw_client& operator=(const raw_client&) = delete;
  ~raw_client();

  /// False if the server has closed the connection.
  bool send(std::string_view bytes) const;
  void finish_sending() const;

  /// Fewer than `size` bytes only if the server closes the connection.
  [[nodiscard]] std::string read(std::size_t size) const;
  [[nodiscard]] std::string read_to_end() const { return read(SIZE_MAX); }

  /// True if the server has neither answered nor closed the connection.
  [[nodiscard]] bool is_waiting() const;

 private:
  int socket_;
};

}  // namespace millrace::test
