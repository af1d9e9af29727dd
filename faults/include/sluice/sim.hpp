// Simulations, scenarios, devices and faults: all that a test needs, and nothing that a shipped program does.
#pragma once

#include <sluice/client.hpp>
#include <sluice/device.hpp>
#include <sluice/disk.hpp>
#include <sluice/fault.hpp>
#include <sluice/host_model.hpp>
#include <sluice/journal_checks.hpp>
#include <sluice/scenario.hpp>
#include <sluice/script.hpp>
#include <sluice/search.hpp>
#include <sluice/simulation.hpp>
#include <sluice/sluice.hpp>
