#pragma once

#include <sys/stat.h>

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "base/descriptor.h"
#include "base/result.h"

namespace kvsync::outputs {

// A Unix socket that only this process's user and root can use. If its file disappears, it makes a new one.
class Listener {
 public:
  // Gets each connection, which does not block, on the listener's own thread.
  using Accept = std::function<void(Fd connection)>;

  // Makes missing directories. Replaces a socket that a dead process left, but not one that is in use.
  static Result<std::unique_ptr<Listener>> Start(const std::string& path, Accept accept);

  Listener(std::string path, Accept accept) : path_(std::move(path)), accept_(std::move(accept)) {}
  ~Listener();

  // Has the file removed and made again, which whoever watches the directory takes for a new server.
  void Renew();

 private:
  Result<> Bind();
  bool HasFile() const;
  void Unlink();
  void Serve(const std::stop_token& stop);
  void AcceptOne();

  const std::string path_;
  const Accept accept_;
  Fd socket_;
  struct stat file_ {};
  Fd wake_;
  std::jthread thread_;
};

}  // namespace kvsync::outputs
