/* A stand-in for the part of NVML that the probe and PyTorch use, after NVIDIA's NVML reference.
 * Like the real one, it ignores CUDA_VISIBLE_DEVICES. */
#include "machine.h"

enum {
  SUCCESS = 0,
  INVALID_ARGUMENT = 2,
  NOT_SUPPORTED = 3,
  INSUFFICIENT_SIZE = 7,
  TIMEOUT = 10,
  GPU_IS_LOST = 15
};
enum { XID_EVENT = 8, RECOVERY_ACTION_FIELD = 230, RESET_ACTION = 1 };

typedef struct {
  unsigned id, scope;
  long long timestamp, latency;
  int type, result;
  union {
    unsigned number;
    double widest;
  } value;
} Field;

typedef struct {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
} Process;

typedef struct {
  Gpu* device;
  unsigned long long type, data;
  unsigned gpu_instance, compute_instance;
} Event;

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlInit(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }

int nvmlSystemGetDriverVersion(char* version, unsigned size) {
  snprintf(version, size, "580.00");
  return SUCCESS;
}
int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = (unsigned)gpu_count;
  return SUCCESS;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu** device) {
  if (index >= (unsigned)gpu_count) return INVALID_ARGUMENT;
  if (driver_is("cold")) sleep(3);
  *device = &gpus[index];
  return SUCCESS;
}

/* A MIG GPU has two instances, with the ids 1 and 2. */
static Gpu instances[MAX_GPUS][2];

int nvmlDeviceGetMaxMigDeviceCount(Gpu* device, unsigned* count) {
  *count = device->mig ? 2 : 0;
  return SUCCESS;
}
int nvmlDeviceGetMigDeviceHandleByIndex(Gpu* device, unsigned index, Gpu** instance) {
  *instance = &instances[device - gpus][index];
  (*instance)->instance = (int)index + 1;
  snprintf((*instance)->uuid_text, sizeof device->uuid_text, "MIG-%u%d", index + 1, (int)(device - gpus));
  return SUCCESS;
}
int nvmlDeviceGetGpuInstanceId(Gpu* instance, unsigned* id) {
  *id = (unsigned)instance->instance;
  return SUCCESS;
}

int nvmlDeviceGetUUID(Gpu* device, char* uuid, unsigned size) {
  return snprintf(uuid, size, "%s", device->uuid_text) < (int)size ? SUCCESS : INSUFFICIENT_SIZE;
}
int nvmlDeviceGetName(Gpu* device, char* name, unsigned size) {
  snprintf(name, size, "Stand-in sm_%d", device->sm);
  return SUCCESS;
}
int nvmlDeviceGetMinorNumber(Gpu* device, unsigned* minor) {
  *minor = (unsigned)device->minor;
  return SUCCESS;
}
int nvmlDeviceGetMigMode(Gpu* device, unsigned* now, unsigned* pending) {
  *now = *pending = (unsigned)device->mig;
  return device->sm >= 80 ? SUCCESS : NOT_SUPPORTED;
}
int nvmlDeviceGetTotalEccErrors(Gpu* device, int type, int counter, unsigned long long* errors) {
  (void)counter;
  *errors = type == 1 && device->ecc ? 2 : 0;
  return device->lost ? GPU_IS_LOST : SUCCESS;
}
int nvmlDeviceGetRemappedRows(Gpu* device, unsigned* corrected, unsigned* uncorrected, unsigned* pending,
                              unsigned* failed) {
  *corrected = *pending = 0;
  *uncorrected = (unsigned)device->ecc;
  *failed = (unsigned)device->badrow;
  return device->sm >= 80 ? SUCCESS : NOT_SUPPORTED;
}
int nvmlDeviceGetFieldValues(Gpu* device, int count, Field* fields) {
  for (Field* field = fields; field < fields + count; ++field) {
    field->result = field->id == RECOVERY_ACTION_FIELD ? SUCCESS : NOT_SUPPORTED;
    field->value.number = device->reset ? RESET_ACTION : 0;
  }
  return SUCCESS;
}
int nvmlDeviceGetUtilizationRates(Gpu* device, unsigned* percents) {
  percents[0] = percents[1] = device->hot ? 100 : 80;
  return SUCCESS;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Gpu* device, unsigned long long* reasons) {
  enum { POWER_CAP = 0x4, THERMAL_SLOWDOWN = 0x40 };
  *reasons = device->hot ? THERMAL_SLOWDOWN : POWER_CAP;
  return SUCCESS;
}
int nvmlSystemGetCudaDriverVersion_v2(int* version) {
  *version = driver_cuda();
  return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Gpu* device, unsigned* count, Process* processes) {
  const unsigned room = *count;
  const int file = open_state("gpu", (int)(device - gpus), O_RDWR);
  *count = 0;
  for (int slot = 0; slot < MAX_HOLDERS; ++slot) {
    struct flock lock = holder_slot(slot);
    if (fcntl(file, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) continue;
    if (*count < room) processes[*count] = (Process){.pid = (unsigned)lock.l_pid};
    ++*count;
  }
  close(file);
  return *count <= room ? SUCCESS : INSUFFICIENT_SIZE;
}

static int xids = -1;

int nvmlEventSetCreate(void** set) {
  xids = open_state("xids", 0, O_RDONLY);
  lseek(xids, 0, SEEK_END);
  *set = &xids;
  return SUCCESS;
}
int nvmlDeviceRegisterEvents(Gpu* device, unsigned long long types, void* set) {
  return !device || !set ? INVALID_ARGUMENT : types == XID_EVENT ? SUCCESS : NOT_SUPPORTED;
}
int nvmlEventSetWait_v2(void* set, Event* event, unsigned milliseconds) {
  for (unsigned waited = 0; set && waited <= milliseconds; waited += 10) {
    int record[2];
    if (read(xids, record, sizeof record) == sizeof record) {
      *event = (Event){.device = &gpus[record[0]],
                       .type = XID_EVENT,
                       .data = (unsigned long long)record[1],
                       .gpu_instance = (unsigned)gpus[record[0]].instance};
      return SUCCESS;
    }
    usleep(10000);
  }
  return TIMEOUT;
}
