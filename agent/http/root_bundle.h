#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "http/trust_store.h"

namespace kvsync::http {

// A PEM file of roots. Decoding all of the system's would take about 50 ms and 800 KiB, and a process needs
// two or three, so each is decoded when a handshake first names it. Callable from any thread.
class RootBundle {
 public:
  // One for each path.
  static std::shared_ptr<RootBundle> Shared(const std::string& path);

  explicit RootBundle(std::string path) : path_(std::move(path)) {}

  // Adds the roots that may have the subject or the issuer of `certificate` as their subject.
  void AddCandidates(const X509& certificate, Certificates& candidates);

  // Reads the file, and decodes one root so that OpenSSL loads its decoders.
  void WarmUp();

 private:
  struct Root {
    std::string der;
    std::shared_ptr<X509> decoded;
  };

  void Index();
  void WarnOfDamage() const;

  const std::string path_;
  std::mutex mutex_;  // guards all below
  bool indexed_ = false;
  std::multimap<uint64_t, Root> by_subject_;
};

}  // namespace kvsync::http
