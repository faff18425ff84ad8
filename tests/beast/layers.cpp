#include "beast/layers.hpp"

#include <millrace/beast.hpp>

#include <openssl/evp.h>
#include <openssl/x509.h>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/ssl.hpp>
#include <boost/beast/websocket.hpp>
#include <stdexcept>
#include <utility>

#ifdef BOOST_ASIO_SEPARATE_COMPILATION
#include <boost/asio/ssl/impl/src.hpp>
#endif

namespace millrace::test {
namespace {

namespace beast = boost::beast;
namespace ssl = asio::ssl;

ssl::context self_signed_context() {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(X509_new(), X509_free);
  ssl::context context(ssl::context::tls);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  if (X509_set_pubkey(certificate.get(), key.get()) != 1 ||
      X509_sign(certificate.get(), key.get(), nullptr) == 0 ||
      SSL_CTX_use_certificate(context.native_handle(), certificate.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context.native_handle(), key.get()) != 1) {
    throw std::runtime_error("OpenSSL could not make a certificate");
  }
  return context;
}

ssl::context& tls_context() {
  static ssl::context context = self_signed_context();
  return context;
}

template <layer Top, class Stream>
class stream_of final : public layered_stream {
 public:
  explicit stream_of(auto&&... args) : stream_(std::forward<decltype(args)>(args)...) {}

  void handshake(bool as_server, erased_handler handler) override {
    if constexpr (Top == layer::tls) {
      stream_.async_handshake(as_server ? ssl::stream_base::server : ssl::stream_base::client,
                              std::move(handler));
    } else if constexpr (Top == layer::websocket) {
      stream_.binary(true);
      stream_.auto_fragment(false);
      as_server ? stream_.async_accept(std::move(handler))
                : stream_.async_handshake("test", "/", std::move(handler));
    } else {
      handler({});
    }
  }

  void read(asio::mutable_buffer buffer, erased_handler handler) override {
    stream_.async_read_some(buffer, std::move(handler));
  }

  void write(asio::const_buffer buffer, erased_handler handler) override {
    if constexpr (Top == layer::websocket) {
      stream_.async_write(buffer, std::move(handler));
    } else {
      asio::async_write(stream_, buffer, std::move(handler));
    }
  }

  void say_goodbye(erased_handler handler) override {
    if constexpr (Top == layer::tls) {
      stream_.async_shutdown(std::move(handler));
    } else if constexpr (Top == layer::websocket) {
      stream_.async_close(beast::websocket::close_code::normal, std::move(handler));
    } else {
      using beast::websocket::async_teardown;
      async_teardown(beast::role_type::server, stream_, std::move(handler));
    }
  }

  void connect(const tcp::endpoint& peer, erased_handler handler) override {
    lowest().async_connect(peer, std::move(handler));
  }
  void expires_after(std::chrono::nanoseconds limit) override { lowest().expires_after(limit); }
  void expires_at(time_point deadline) override { lowest().expires_at(deadline); }
  void expires_never() override { lowest().expires_never(); }
  void cancel() override { lowest().cancel(); }
  void close() override { lowest().close(); }
  void close_as_beast_does() override { beast::close_socket(lowest()); }
  tcp::socket& socket() override { return lowest().socket(); }
  tcp::socket release_socket() override { return lowest().release_socket(); }

 private:
  auto& lowest() { return beast::get_lowest_layer(stream_); }

  Stream stream_;
};

template <class Lowest>
std::unique_ptr<layered_stream> stack_on(layer top, tcp::socket socket) {
  if (top == layer::plain) return std::make_unique<stream_of<layer::plain, Lowest>>(std::move(socket));
  if (top == layer::tls) {
    return std::make_unique<stream_of<layer::tls, beast::ssl_stream<Lowest>>>(std::move(socket),
                                                                              tls_context());
  }
  return std::make_unique<stream_of<layer::websocket, beast::websocket::stream<Lowest, false>>>(
      std::move(socket));
}

}  // namespace

std::unique_ptr<layered_stream> make_stream(stream_kind kind, tcp::socket socket) {
  return kind.lowest == maker::beast ? stack_on<beast::tcp_stream>(kind.top, std::move(socket))
                                     : stack_on<tcp_stream>(kind.top, std::move(socket));
}

}  // namespace millrace::test
