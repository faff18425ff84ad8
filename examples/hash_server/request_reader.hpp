#pragma once

#include "upload.hpp"

#include <serving/request_reader.hpp>

#include <boost/asio/buffer.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/optional/optional.hpp>
#include <cstddef>
#include <cstdint>

namespace hashing {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;

/// Has Beast parse a body into an `upload`.
struct upload_body {
  using value_type = upload;

  class reader {
   public:
    template <class Header>
    reader(Header& /*header*/, upload& body) : body_(body) {}

    static void init(const boost::optional<std::uint64_t>& /*length*/, error_code& error) { error = {}; }
    static void finish(error_code& error) { error = {}; }

    template <class Buffers>
    std::size_t put(const Buffers& buffers, error_code& error) {
      for (const asio::const_buffer bytes : boost::beast::buffers_range_ref(buffers)) {
        body_.append({static_cast<const char*>(bytes.data()), bytes.size()});
      }
      error = {};
      return asio::buffer_size(buffers);
    }

   private:
    upload& body_;
  };
};

using request_reader = serving::request_reader<upload_body>;

}  // namespace hashing
