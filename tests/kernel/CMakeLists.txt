# What needs no guest. `make test-kernel` runs the rest.
add_test(NAME kernel_scripts_test
  COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/scripts_test.py)
add_test(NAME device_test
  COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/device_test.py ScriptedDeviceTest)
