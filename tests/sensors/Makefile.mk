UNIT_TEST_LIST += \
	tests/sensors/counter_test \
	tests/sensors/estimate_test \
	tests/sensors/events_test \
	tests/sensors/fill_test \
	tests/sensors/plausibility_test

SYSTEM_TEST_FILES += \
	tests/sensors/test_counters.py \
	tests/sensors/test_faults.py \
	tests/sensors/test_gauges.py \
	tests/sensors/test_gpu_sensors.py \
	tests/sensors/test_gpus_per_task.py \
	tests/sensors/test_power_log.py \
	tests/sensors/test_powercap.py \
	tests/sensors/test_quirks.py \
	tests/sensors/test_remedies.py \
	tests/sensors/test_site_sources.py \
	tests/sensors/test_sources.py \
	tests/sensors/test_uncore.py

# Lets the tests drive this layer alone, with a clock of their own.
noinst_PROGRAMS += pwrwrap-sensor-test
pwrwrap_sensor_test_SOURCES = tests/programs/sensor_test.c
pwrwrap_sensor_test_LDADD = $(SENSOR_LIBS) libcommon.la $(JANSSON_LIBS)
