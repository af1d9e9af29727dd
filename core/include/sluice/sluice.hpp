// Jobs, lanes, scopes and the production Runtime: all that a shipped program needs.
#pragma once

#include <sluice/blocking.hpp>
#include <sluice/budget.hpp>
#include <sluice/builder.hpp>
#include <sluice/channel.hpp>
#include <sluice/event.hpp>
#include <sluice/fault_point.hpp>
#include <sluice/flag.hpp>
#include <sluice/handle.hpp>
#include <sluice/host_ports.hpp>
#include <sluice/job.hpp>
#include <sluice/journal.hpp>
#include <sluice/lanes.hpp>
#include <sluice/mutex.hpp>
#include <sluice/periodic.hpp>
#include <sluice/port.hpp>
#include <sluice/process_signals.hpp>
#include <sluice/resident.hpp>
#include <sluice/result.hpp>
#include <sluice/runtime.hpp>
#include <sluice/scope.hpp>
#include <sluice/threads.hpp>
#include <sluice/time.hpp>
#include <sluice/wait.hpp>
#include <sluice/watch.hpp>
#include <sluice/work.hpp>
