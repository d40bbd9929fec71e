#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <future>

#include "base/clock.h"

namespace kvsync::http {

// A thread that runs Asio's handlers. Destroying it waits up to `grace` for the work to run out, joins the
// thread, and then destroys the handlers that are left, with whatever they own.
class IoThread {
 public:
  explicit IoThread(Duration grace = {}) : grace_(grace) {}
  ~IoThread() {
    busy_.reset();
    runner_.wait_for(grace_);
    context_.stop();
    runner_.wait();
  }

  boost::asio::io_context& context() { return context_; }

 private:
  const Duration grace_;
  boost::asio::io_context context_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> busy_{context_.get_executor()};
  std::future<void> runner_ = std::async(std::launch::async, [this] { context_.run(); });
};

}  // namespace kvsync::http
