#include <millrace/beast.hpp>

#include <boost/asio/io_context.hpp>

int main() {
  boost::asio::io_context context;
  millrace::tcp_stream stream(context, boost::asio::ip::tcp::v4());
  stream.close();
  return stream.socket().is_open() ? 1 : 0;
}
