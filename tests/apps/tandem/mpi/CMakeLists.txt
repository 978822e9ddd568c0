tandem_test(NAME mpi COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_mpi.py)
# Open MPI leaves much allocated, which a sanitizer would report.
set_tests_properties(mpi PROPERTIES ENVIRONMENT TANDEM=$<TARGET_FILE:tandem> PROCESSORS 2
                     DISABLED ${TANDEM_SANITIZE})
