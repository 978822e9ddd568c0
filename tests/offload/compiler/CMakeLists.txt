tandem_test(NAME histories COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/histories.py $<TARGET_FILE:tandem>)
set_tests_properties(histories PROPERTIES PROCESSORS 2)
