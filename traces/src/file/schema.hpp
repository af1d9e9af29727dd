// Cap'n Proto and the code that it generates, which are not held to this project's warnings.
#pragma once
#pragma GCC system_header

#include <capnp/common.h>

// Before 1.0.1 these comparisons are ambiguous on clang in C++20 and later, inside Cap'n Proto's own headers.
#if defined(__clang__) && CAPNP_VERSION < 1000001
namespace kj {
inline bool operator==(const char* left, const StringPtr& right) { return right.operator==(StringPtr{left}); }
inline bool operator!=(const char* left, const StringPtr& right) { return !right.operator==(StringPtr{left}); }
}  // namespace kj
#endif

#include <capnp/any.h>
#include <capnp/message.h>
#include <capnp/serialize.h>

#include "trace.capnp.h"
