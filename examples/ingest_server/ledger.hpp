#pragma once

#include <atomic>
#include <boost/crc.hpp>
#include <cstdint>
#include <string>
#include <string_view>

namespace ingest {

/// Where one connection's records end up: totals that let the sender check that none was lost. Thread-safe.
class ledger {
 public:
  void note_admitted() noexcept { ++admitted_; }

  /// Whether every admitted record has been stored.
  [[nodiscard]] bool is_balanced() const noexcept { return records_ == admitted_; }

  void store(std::string_view record) noexcept {
    boost::crc_32_type crc;
    crc.process_bytes(record.data(), record.size());
    checksum_ += crc.checksum();  // A sum, because workers finish in any order.
    bytes_ += record.size();
    ++records_;
  }

  /// The line that the sender gets at the end. `problem` is empty if all that it sent was stored.
  [[nodiscard]] std::string receipt(const std::string& problem) const {
    const std::string totals = "records=" + std::to_string(records_) + " bytes=" + std::to_string(bytes_) +
                               " checksum=" + std::to_string(checksum_);
    return problem.empty() ? "ok " + totals + '\n' : "error " + totals + ": " + problem + '\n';
  }

 private:
  std::atomic<std::uint64_t> admitted_ = 0, records_ = 0, bytes_ = 0, checksum_ = 0;
};

}  // namespace ingest
