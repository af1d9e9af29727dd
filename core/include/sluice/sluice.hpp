// Jobs, lanes, scopes and the production Runtime: all that a shipped program needs.
#pragma once

#include <sluice/builder.hpp>
#include <sluice/event.hpp>
#include <sluice/handle.hpp>
#include <sluice/job.hpp>
#include <sluice/journal.hpp>
#include <sluice/lanes.hpp>
#include <sluice/result.hpp>
#include <sluice/runtime.hpp>
#include <sluice/scope.hpp>
#include <sluice/time.hpp>
#include <sluice/wait.hpp>
#include <sluice/work.hpp>
