// existing-driver.md, and the driver of README.md
#include "README-1.inc"
#include "existing-driver-1.inc"
#include "existing-driver-2.inc"
