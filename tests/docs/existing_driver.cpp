// existing-driver.md
#include "existing-driver-1.inc"
#include "existing-driver-2.inc"
