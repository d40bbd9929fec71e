#pragma once

#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>

namespace kvsync {

// Owns a file descriptor. False if the call that made it failed.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept {
    const Fd previous(std::exchange(number_, other.Release()));
    return *this;
  }
  ~Fd() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

  // A short path to a name in this directory, for the calls that take no descriptor.
  std::string PathTo(std::string_view name) const {
    return "/proc/self/fd/" + std::to_string(number_) + "/" + std::string(name);
  }

 private:
  int number_ = -1;
};

}  // namespace kvsync
