// A guest that is killed frees nothing. Put GUESTS_LEAK first in its function.
#pragma once

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#include <sanitizer/lsan_interface.h>
#define GUESTS_LEAK const __lsan::ScopedDisabler leaks_are_expected
#endif
#endif
#ifndef GUESTS_LEAK
#define GUESTS_LEAK
#endif
