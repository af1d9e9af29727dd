# sluice_add_scenarios(TARGET [PREFIX text] [GLOB glob] [ARGS campaign-options...])
#
# Gives CTest one test for each scenario of a program that links sluice::main. The program is asked for their names
# when CTest starts, so a new scenario needs no new configuration. Each test is a campaign on one worker, for
# `ctest -j` to spread, and writes below sluice-out/ in the current binary folder.
function(sluice_add_scenarios target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PREFIX;GLOB" "ARGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "sluice_add_scenarios does not know ${arg_UNPARSED_ARGUMENTS}; campaign options follow ARGS")
  endif()
  if(NOT DEFINED arg_GLOB)
    set(arg_GLOB "*")
  endif()
  if(NOT arg_ARGS MATCHES "(^|;)--workers(=|;)")
    list(APPEND arg_ARGS --workers 1)
  endif()

  string(MD5 call "${ARGV}")
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/sluice-tests-${call}")
  file(GENERATE OUTPUT "${stem}-$<CONFIG>.cmake" CONTENT "
    include([==[${CMAKE_CURRENT_FUNCTION_LIST_FILE}]==])
    _sluice_list_scenarios([==[$<TARGET_FILE:${target}>]==] [==[${arg_PREFIX}]==] [==[${arg_GLOB}]==]
                           [==[${arg_ARGS}]==] [==[${CMAKE_CURRENT_BINARY_DIR}/sluice-out]==])")
  get_property(many_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(many_configurations)
    set(configuration "\${CTEST_CONFIGURATION_TYPE}")
  else()
    set(configuration "${CMAKE_BUILD_TYPE}")
  endif()
  file(WRITE "${stem}.cmake" "include(\"${stem}-${configuration}.cmake\")\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${stem}.cmake")
endfunction()

# Runs inside CTest.
function(_sluice_list_scenarios program prefix glob args out)
  execute_process(COMMAND "${program}" list --json -- "${glob}" OUTPUT_VARIABLE listed ERROR_QUIET RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    # A program that is not built, or has no such scenario, must not pass for want of tests.
    add_test("${prefix}list-scenarios" "${program}" list -- "${glob}")
    return()
  endif()
  string(JSON count LENGTH "${listed}" scenarios)
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    string(JSON name GET "${listed}" scenarios ${index})
    string(MAKE_C_IDENTIFIER "${prefix}${name}" folder)
    string(SUBSTRING "${folder}" 0 80 folder)
    string(MD5 hash "${program} ${prefix}${name}")
    string(SUBSTRING "${hash}" 0 6 hash)
    add_test("${prefix}${name}" "${program}" campaign --out "${out}/${folder}-${hash}" ${args} -- "${name}")
    set_tests_properties("${prefix}${name}" PROPERTIES LABELS "sluice")
  endforeach()
endfunction()
