#include "sync/packed_history.h"

#include <zlib.h>

#include <new>

#include "base/json.h"

namespace kvsync::sync {

PackedHistory::PackedHistory(api::PastDeliveries deliveries) {
  if (deliveries.empty()) return;
  deliveries.resize(std::min(deliveries.size(), api::kMaxPastDeliveries));
  newest_.push_back(std::move(deliveries.front()));
  deliveries.erase(deliveries.begin());
  if (deliveries.empty()) return;

  const std::string json = ToJson(api::HistoryToValue(deliveries));
  uLongf size = compressBound(json.size());
  std::vector<unsigned char> packed(size);
  if (compress(packed.data(), &size, reinterpret_cast<const Bytef*>(json.data()), json.size()) != Z_OK)
    throw std::bad_alloc();
  older_.assign(packed.data(), packed.data() + size);
  older_size_ = json.size();
}

api::PastDeliveries PackedHistory::Unpack() const {
  if (older_.empty()) return newest_;
  std::string json(older_size_, '\0');
  uLongf size = json.size();
  if (uncompress(reinterpret_cast<Bytef*>(json.data()), &size, older_.data(), older_.size()) != Z_OK)
    throw std::bad_alloc();
  api::PastDeliveries all = api::HistoryFromValue(ParseJson(json).value());
  all.insert(all.begin(), newest());
  return all;
}

PackedHistory PackedHistory::With(api::PastDelivery newest) const {
  api::PastDeliveries all = Unpack();
  all.insert(all.begin(), std::move(newest));
  return PackedHistory(std::move(all));
}

}  // namespace kvsync::sync
