#include "inputs/volume/layout.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.h"

namespace kvsync::inputs {
namespace {

constexpr size_t kMaxPathBytes = 1024;
constexpr size_t kMaxNameBytes = 255;

Result<api::Bundle> RenderFiles(const std::vector<Item>& items, const api::Fetched& fetched) {
  api::Bundle files;
  Converter converter;
  for (size_t i = 0; i < items.size(); ++i) {
    const Item& item = items[i];
    const std::vector<std::string> paths = PathsOf(item);
    for (size_t age = 0; age < std::min(paths.size(), fetched[i].size()); ++age) {
      const api::VaultObject& object = *fetched[i][age];
      Result<SecretBytes> content = converter.Convert(object, item.conversion);
      if (!content)
        return Failure(object.Blame(content.error(), object.type).At({.field = item.entry.Path()}));
      files.data[paths[age]] = std::move(*content);
      files.modes[paths[age]] = item.mode;
    }
  }
  return files;
}

}  // namespace

Result<std::string> DecodePath(const Parameter& alias) {
  const std::string& text = alias.text;
  if (text.starts_with('/') || text.find("..") != std::string::npos) {
    return alias.Invalid(R"(must be a relative path with no ".." in it)");
  }
  if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return std::iscntrl(c) != 0; })) {
    return alias.Invalid("must not hold line breaks or other control characters");
  }
  std::vector<std::string> parts;
  for (std::string_view part : Split(text, '/')) {
    if (text.size() > kMaxPathBytes || part.size() > kMaxNameBytes) {
      return alias.Invalid(
          fmt::format("must be at most {} bytes, and {} between slashes", kMaxPathBytes, kMaxNameBytes));
    }
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  if (parts.empty()) return alias.Invalid("must name a file");
  return Join(parts, "/");
}

std::vector<std::string> PathsOf(const Item& item) {
  if (item.entry.history == 0) return {item.path};
  std::vector<std::string> paths;
  paths.reserve(item.entry.history);
  for (int age = 0; age < item.entry.history; ++age) paths.push_back(fmt::format("{}/{}", item.path, age));
  return paths;
}

Result<> CheckPaths(const std::vector<Item>& items) {
  std::map<std::string, const Item*, std::less<>> files;
  size_t count = 0;
  for (const Item& item : items) {
    for (std::string& path : PathsOf(item)) {
      if (++count > kMaxFiles) {
        return InvalidSpec("{}: a volume holds at most {} files; divide them between several",
                           item.entry.Path(), kMaxFiles);
      }
      files[std::move(path)] = &item;
    }
  }
  for (const auto& [path, item] : files) {
    const auto inner = files.lower_bound(path + "/");
    if (inner != files.end() && inner->first.starts_with(path + "/")) {
      return InvalidSpec("{}: {} is a file here and a directory for {}; give one of them another alias",
                         item->entry.Path(), path, inner->second->entry.Path());
    }
  }
  return {};
}

Result<api::Recipe> MakeVolume(api::VaultSpec vault, std::vector<Item> items, Duration refresh_interval) {
  KVSYNC_TRY(CheckPaths(items));
  auto spec = std::make_shared<api::SecretSpec>();
  spec->refresh_interval = refresh_interval;
  spec->entries.reserve(items.size());
  for (const Item& item : items) spec->entries.push_back(item.entry);
  return api::Recipe{std::move(spec), std::make_shared<const api::VaultSpec>(std::move(vault)),
                     [items = std::make_shared<const std::vector<Item>>(std::move(items))](
                         const api::Fetched& fetched) { return RenderFiles(*items, fetched); }};
}

}  // namespace kvsync::inputs
