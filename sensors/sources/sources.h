/* sources.h - every source of energy readings. sensors.c ranks them. */
#pragma once

#include "sensors/energy/scan.h"

extern const struct pw_sensor_ops pw_powercap_ops, pw_perf_power_ops, pw_msr_ops, pw_amd_energy_ops,
    pw_zenergy_ops, pw_cray_ops, pw_grace_ops, pw_amd_hsmp_ops, pw_hsmp_ops, pw_likwid_ops,
    pw_acpi_ops, pw_nvml_ops, pw_amdgpu_ops, pw_i915_ops, pw_xe_ops;

/* Of the ACPI power meters, which Grace's are too: a probe for one, and whether its label names a
 * socket, so that it is not the node's. */
struct pw_probe pw_acpi_probe(const struct pw_scan *scan, const struct pw_hwmon *chip,
                              enum pw_domain_kind kind, int package);
bool pw_is_meter_of_a_socket(const struct pw_scan *scan, const struct pw_hwmon *chip);
