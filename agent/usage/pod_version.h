#pragma once

#include <string>
#include <vector>

#include "usage/source.h"

// Tells which version a pod has, from when its containers started and when each delivery was made. No data is
// read.
namespace kvsync::usage {

enum class Verdict : uint8_t { kCurrent, kMayBeOlder, kOlder };

// How one container takes data.
struct Intake {
  enum class Way : uint8_t {
    kVariables,    // from a Secret, at its start
    kSecretFiles,  // whenever it likes, which may be only at its start
    kVolumeFiles,  // likewise, from a volume of ours
    kLauncher,     // from a volume of ours, at its start
  };

  std::string kind;  // "Secret", the kind that a CSI volume names, or "FlexVolume"
  std::string name;
  std::string key;     // empty for all keys
  std::string volume;  // empty for variables
  Way way = Way::kVariables;
  UnixSeconds created = 0;  // the pod's creation
  UnixSeconds started = 0;  // the container's start; 0 if the status does not say
  bool ended = false;       // an init container, which may have passed its data on
};

// What the pod's containers take from Secrets and from our volumes. A pod that has ended, or has no node yet,
// takes nothing.
std::vector<Intake> IntakesOf(const Value& pod);

// Whether the intake can hold anything of the object.
bool MayTake(const Intake& intake, const Source& source, const api::ObjectVersion& object);

// Compares what the container has of the object with what the source delivers now. An empty version stands
// for an object that it delivers no more.
Verdict Compare(const Intake& intake, const Source& source, const api::ObjectVersion& object);

// Such as "Deployment/web", or "Pod/NAME" for a pod that has no controller.
std::string WorkloadOf(const Value& pod);

}  // namespace kvsync::usage
