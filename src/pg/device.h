/*
 * device.h: this backend's OpenCL devices.
 */
#ifndef RINGKM_PG_DEVICE_H
#define RINGKM_PG_DEVICE_H

#pragma GCC visibility push(hidden)

/* Defines the settings, which give fit_host its devices. */
void device_define_settings(void);

/* Holds this process to its share of ringkm.device_memory_limit. */
void device_share_among(int processes);

#pragma GCC visibility pop

#endif
