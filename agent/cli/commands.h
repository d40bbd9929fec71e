#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/value.h"
#include "inputs/import/import.h"
#include "kube/cluster_config.h"

namespace kvsync::cli {

std::string Version();
// What the user types to run this program: "kvsync", or "kubectl kvsync".
const std::string& ProgramName();

// Exit codes.
inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kUsage = 2;
inline constexpr int kCannotExplain = 3;
// As in a shell.
inline constexpr int kCannotRun = 126;
inline constexpr int kNoSuchCommand = 127;

// Empty means not given.
struct ServerFlags {
  std::string config;
  std::string metrics_address;
  std::string log_level;
  kube::ClusterChoice cluster;
};

// For the commands that read a cluster as their user.
struct ClusterFlags {
  kube::ClusterChoice choice;
  std::string ns;
  bool all_namespaces = false;
};

struct NodeFlags {
  ServerFlags server;
  std::string node_name;
  std::string kubelet_dir = "/var/lib/kubelet";
  std::string csi_socket;
  bool replace_flex_driver = false;
};

// The flags -f and -R.
struct ManifestPaths {
  std::vector<std::string> paths;  // files and folders; "-" is standard input
  bool recursive = false;
};

// For the commands that read vaults as their user.
struct LocalFlags {
  ServerFlags server;
  ManifestPaths files;
  Duration timeout = std::chrono::seconds(30);
};

struct MountFlags {
  LocalFlags local{.timeout = std::chrono::minutes(2)};
  std::string dir;
  bool once = false;
};

struct RenderFlags {
  LocalFlags local;
  bool show_values = false;
  std::string output;
};

struct ExecFlags {
  LocalFlags local;
  std::vector<std::string> command;
};

struct ValidateFlags {
  ManifestPaths files;
  std::string config;
  std::string output;
};

struct ExplainFlags {
  std::vector<std::string> subject;  // KIND/NAME, or KIND and NAME; empty for all that is failing
  ClusterFlags cluster;
  std::string output;
};

// For the commands that act on one resource in a cluster.
struct ResourceFlags {
  std::vector<std::string> subject;  // KIND/NAME, or KIND and NAME
  ClusterFlags cluster;
  std::string output;
  Duration timeout = std::chrono::minutes(1);
  bool again = false;
};

struct UsageFlags {
  std::string vault;
  std::string object;
  std::string version;
  ClusterFlags cluster;
  bool wait = false;
  Duration timeout = std::chrono::minutes(10);
  std::string output;
};

struct ImportFlags {
  ManifestPaths files;
  std::string output = "yaml";  // or "json"
  inputs::ImportOptions options;
};

struct VersionFlags {
  ClusterFlags cluster;
  bool client = false;
  std::string output;
};

struct UninstallFlags {
  kube::ClusterChoice cluster;
  std::vector<std::string> drivers;
};

int RunController(const ServerFlags& flags);
// Only kvsync-node may call this: it brings protobuf with it.
int RunNode(const NodeFlags& flags);
int RunMount(const MountFlags& flags);
int RunRender(const RenderFlags& flags);
// Returns only if the command was not started.
int RunExec(const ExecFlags& flags);
int RunValidate(const ValidateFlags& flags);
int RunExplain(const ExplainFlags& flags);
// These four change the resource, and wait for the controller's answer.
int RunSuspend(const ResourceFlags& flags);
int RunResume(const ResourceFlags& flags);
int RunRefresh(const ResourceFlags& flags);
int RunRollback(const ResourceFlags& flags);
int RunHistory(const ResourceFlags& flags);
int RunUsage(const UsageFlags& flags);
int RunImport(const ImportFlags& flags);
// Fails, naming the pods, while any has an inline CSI volume or a FlexVolume of one of these drivers.
int RunCheckUninstall(const UninstallFlags& flags);
int RunVersion(const VersionFlags& flags);
// Prints the script for bash, zsh or fish.
int RunCompletion(const std::string& shell);

}  // namespace kvsync::cli
