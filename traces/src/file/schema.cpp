#include "file/schema.hpp"

#include "trace.capnp.c++"  // It only compiles after the header above
