#pragma once

#include <span>
#include <string_view>

namespace millrace::admin_detail {

struct page_file {
  std::string_view path, content_type, content;
};

/// The files of page/. They hold nothing about any pool.
std::span<const page_file> page_files() noexcept;

}  // namespace millrace::admin_detail
