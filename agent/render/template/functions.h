#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/secret_spec.h"
#include "base/result.h"
#include "pki/material.h"
#include "render/rewrite.h"
#include "render/template/caps.h"
#include "render/template/datum.h"

namespace kvsync::render::tmpl {

using Kind = Datum::Kind;
using Out = Result<Datum>;

// What the functions of one resource's templates may still spend, beyond steps and bytes.
struct Allowance {
  RewriteLimit matching;
  int inserted_depth = kMaxInsertedDepth;
  bool salted = false;  // the running template has called a function that takes a salt
};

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
  Allowance& allowance;
  std::string_view place;  // tells this template from all others, and stays the same; for salts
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
std::span<const Function> WordFunctions();
std::span<const Function> ListFunctions();
std::span<const Function> NumberFunctions();
std::span<const Function> RegexFunctions();
std::span<const Function> EncodingFunctions();
std::span<const Function> HashFunctions();
std::span<const Function> UrlFunctions();
std::span<const Function> CertificateFunctions();

// For a function of Go or Sprig that is left out: why, and what to do instead. Empty for any other name.
std::string_view WhyRefused(std::string_view name);

// A number, a boolean or text as a whole number. Where Sprig would make up a zero, this fails.
Result<int64_t> WholeNumber(const Call& call, const Datum& value);

// Go's fmt.Sprint and fmt.Sprintf. A mismatch is an error, where Go would print it.
Out Print(const Call& call);
Out Printf(const Call& call);

}  // namespace kvsync::render::tmpl
