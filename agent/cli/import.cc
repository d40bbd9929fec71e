#include "cli/commands.h"

#include <algorithm>
#include <cstdio>

#include "base/json.h"
#include "base/yaml_writer.h"
#include "cli/manifest_files.h"
#include "cli/print.h"

namespace kvsync::cli {
namespace {

using inputs::Imported;

// One unreadable file stops all, since the others may refer to what it holds.
Imported Convert(const ImportFlags& flags) {
  std::vector<inputs::ImportFile> files;
  Imported unread;
  for (ManifestFile& file : ReadManifestFiles(flags.files)) {
    const std::string name = file.name == "-" ? "<stdin>" : file.name;
    if (file.manifests) {
      files.push_back({name, std::move(*file.manifests)});
    } else {
      unread.findings.push_back({.problem = true, .file = name, .message = file.manifests.error().message()});
    }
  }
  if (!unread.findings.empty()) return unread;
  Imported imported = inputs::Import(files, flags.options);
  if (imported.resources.empty() && std::ranges::none_of(imported.findings, &inputs::Finding::problem)) {
    imported.findings.push_back(
        {.problem = true,
         .file = "kvsync",
         .message =
             "found no ExternalSecret, store, AzureKeyVaultSecret, SecretProviderClass or azure/kv volume"});
  }
  return imported;
}

std::string Describe(const inputs::Finding& finding) {
  std::string text = finding.file;
  if (finding.line != 0) text += fmt::format(": line {}", finding.line);
  text += finding.problem ? ": error" : ": note";
  for (const std::string* part : {&finding.resource, &finding.field, &finding.message}) {
    if (!part->empty()) text += ": " + *part;
  }
  return text;
}

std::string AsYaml(const Imported& imported) {
  std::string text;
  for (const auto& [manifest, complete] : imported.resources) {
    // Each starts with a marker, so that the output of several runs can be joined.
    text += "---\n";
    if (!complete) text += "# Incomplete: see the errors that kvsync import listed.\n";
    text += ToYaml(manifest);
  }
  return text;
}

std::string AsJson(const Imported& imported) {
  Value manifests = Value::Array();
  for (const Imported::Resource& resource : imported.resources) manifests.Push(resource.manifest);
  Value problems = Value::Array();
  Value notes = Value::Array();
  for (const inputs::Finding& finding : imported.findings) {
    (finding.problem ? problems : notes)
        .Push(Value::Object({{"file", finding.file},
                             {"line", finding.line},
                             {"resource", finding.resource},
                             {"field", finding.field},
                             {"message", finding.message}}));
  }
  Value skipped = Value::Array();
  for (const std::string& title : imported.skipped) skipped.Push(title);
  return ToJson(Value::Object(
             {{"manifests", manifests}, {"problems", problems}, {"notes", notes}, {"skipped", skipped}})) +
         "\n";
}

}  // namespace

int RunImport(const ImportFlags& flags) {
  const Imported imported = Convert(flags);
  if (!Print(flags.output == "json" ? AsJson(imported) : AsYaml(imported))) return kFailure;
  for (const inputs::Finding& finding : imported.findings) Remark(Describe(finding));
  for (const std::string& title : imported.skipped)
    Remark(fmt::format("kvsync: note: {}: needs no conversion, and is not printed", title));
  const auto problems = std::ranges::count_if(imported.findings, &inputs::Finding::problem);
  fmt::print(stderr, "kvsync: resources printed: {}; errors: {}; other objects: {}\n",
             imported.resources.size(), problems, imported.skipped.size());
  return problems == 0 ? kSuccess : kFailure;
}

}  // namespace kvsync::cli
