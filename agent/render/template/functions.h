#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/secret_spec.h"
#include "base/result.h"
#include "pki/material.h"
#include "render/template/datum.h"

namespace kvsync::render::tmpl {

using Kind = Datum::Kind;
using Out = Result<Datum>;

// A function's arguments, already checked against its parameters.
struct Call {
  std::string_view Text(size_t index) const { return arguments[index].text(); }
  int64_t Int(size_t index) const { return arguments[index].AsInt().value_or(0); }
  // What a lookup gives when it finds nothing. In the native dialect, that may be tested but not printed.
  Datum Missing(const Datum& stand_in) const {
    return stand_in.MissedBy(dialect == api::Dialect::kNative ? &command : nullptr);
  }

  std::span<const Datum> arguments;
  pki::MaterialReader& certificates;
  const Command& command;
  api::Dialect dialect;
};

struct Function {
  enum class Cost : uint8_t {
    kSize,    // may read all of its arguments, and makes something new
    kLookup,  // reads only scalars, and returns a scalar or something that it was given
  };

  // How the result depends on an argument that stands in for a missing key.
  enum class Use : uint8_t {
    kContent,  // it is made of the arguments and all that they hold, unless it is a boolean
    kPart,     // it is a part of the first argument, or a fact about it, whatever else that holds
    kWhole,    // arguments are chosen or gathered, and each stays as it is
  };

  std::string_view name;
  // A letter for each required argument: t text, i whole number, l list, m map, p anything but nil, a
  // anything.
  std::string_view parameters;
  // Errors never quote an argument. The caller refuses results that are too large; a function that could
  // exceed the limit many times over checks first.
  Out (*run)(const Call&);
  char rest = '\0';  // the letter for further arguments, if it takes any
  Cost cost = Cost::kSize;
  Use use = Use::kContent;
};

const Function* FindFunction(std::string_view name);
std::vector<std::string> FunctionNames();

Result<> CheckArguments(const Function& function, std::span<const Datum> arguments);
Failure TooLarge();

// The tables that FindFunction searches, a file each.
std::span<const Function> LogicFunctions();
std::span<const Function> TextFunctions();
std::span<const Function> CollectionFunctions();
std::span<const Function> EncodingFunctions();

// Go's fmt.Sprint and fmt.Sprintf. A mismatch is an error, where Go would print it.
Out Print(const Call& call);
Out Printf(const Call& call);

}  // namespace kvsync::render::tmpl
