tandem_test(NAME soak COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/soak.py $<TARGET_FILE:tandem> --cells 400)
