# The folders here mirror the source's, and each has its own CMakeLists.txt. cases/ holds programs
# with their expected output, which test every layer at once.
find_package(GTest REQUIRED)

# One GoogleTest program from the C and C++ files of the current folder, linked with the given libraries.
function(tandem_test_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE GTest::gtest_main GTest::gmock ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# scripts/test fills this environment from the requirements.txt files of the folders here.
set(TEST_PYTHON ${PROJECT_SOURCE_DIR}/build/test-python/bin/python)
set(RUN_CASES ${CMAKE_CURRENT_SOURCE_DIR}/run_cases.py)
file(GLOB_RECURSE lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(REMOVE_ITEM lists ${CMAKE_CURRENT_LIST_FILE})
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# The sanitizers see Tandem's own code, which is the same whichever way a case is run.
if(TANDEM_SANITIZE)
  set(ways --once --sanitized)
endif()
file(GLOB case_groups CONFIGURE_DEPENDS cases/*)
foreach(group ${case_groups})
  get_filename_component(name ${group} NAME)
  add_test(NAME cases_${name} COMMAND ${RUN_CASES} $<TARGET_FILE:tandem> ${group} ${ways})
  set_tests_properties(cases_${name} PROPERTIES PROCESSORS 2)
endforeach()
