#include "digest.hpp"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <iterator>
#include <memory>
#include <stdexcept>

namespace hashing {
namespace {

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL could not compute SHA-256");
}

// Fetched once: naming the algorithm in every round would take OpenSSL's locks in every round.
const EVP_MD* algorithm() {
  static const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> sha256(
      EVP_MD_fetch(nullptr, "SHA256", nullptr), &EVP_MD_free);
  return sha256.get();
}

}  // namespace

std::optional<std::string> sha256_hex(std::span<const std::string> pieces, std::uint64_t rounds,
                                      const std::stop_token& stop) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
  require(context && EVP_DigestInit_ex2(context.get(), algorithm(), nullptr) == 1);
  for (const std::string& piece : pieces) {
    if (stop.stop_requested()) return std::nullopt;
    require(EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1);
  }
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  require(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1);

  for (std::uint64_t round = 1; round < rounds; ++round) {
    if (stop.stop_requested()) return std::nullopt;
    require(EVP_DigestInit_ex2(context.get(), nullptr, nullptr) == 1 &&
            EVP_DigestUpdate(context.get(), digest.data(), digest.size()) == 1 &&
            EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1);
  }

  std::string hex;
  boost::algorithm::hex_lower(digest, std::back_inserter(hex));
  return hex;
}

}  // namespace hashing
