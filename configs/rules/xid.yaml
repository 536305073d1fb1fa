# The one table of Xids, for the kernel's log and for the events that NVML reports while a job runs.
# The classes follow the immediate action in NVIDIA's Xid catalogue. A rule with `explains` marks the GPU as faulty.
version: 1
rules:
  # 58 and 61 are those of older drivers.
  - cause: hardware.gpu
    scope: warnings
    match: 'NVRM: Xid \((?:PCI:)?(?P<device>[^)]*)\): (?:45, .*caused by previous
      Xid )?(?P<xid>4[68]|58|6[124]|74|95|109|110|119|120|136|140|143|15[568])\b'
    summary: a GPU ({device}) failed with Xid {xid}, and needs a reset
    advice: &reset ['run on another node (sbatch --exclude), and ask the admins to reset this GPU']
    explains: &faults [cuda.illegal-access, devices.none-visible, devices.busy, nccl.transport, unknown]
    source: &catalogue NVIDIA, Xid catalogue of October 2025
    matches: ['NVRM: Xid (PCI:0000:07:00): 119, pid=4242, Timeout waiting for RPC from GSP']
    ignores: ['NVRM: Xid (PCI:0000:07:00): 43, pid=4242, Ch 00000008', 'NVRM: Xid (PCI:0000:07:00): 63, pid=4242, Row Remapper']

  - cause: hardware.gpu
    scope: warnings
    match: 'NVRM: Xid \((?:PCI:)?(?P<device>[^)]*)\): (?:45, .*caused by previous Xid )?79\b'
    summary: a GPU ({device}) fell off the bus with Xid 79, and its node needs a reboot
    advice: ['run on another node (sbatch --exclude), and ask the admins to reboot this one and check its power and cooling']
    explains: *faults
    source: *catalogue
    matches: ['NVRM: Xid (PCI:0000:07:00): 79, pid=4242, GPU has fallen off the bus.']
    ignores: ['NVRM: Xid (PCI:0000:07:00): 179, pid=4242']

  # NVLink 5 reports harmless events under the same numbers, and 154 also says that a GPU has recovered.
  - cause: hardware.gpu
    scope: warnings
    match: 'NVRM: Xid \((?:PCI:)?(?P<device>[^)]*)\): (?:45, .*caused by previous Xid )?(?P<xid>14[4-9]|15[04])\b'
    unless: 'Nonfatal|to 0x0\b'
    summary: a GPU ({device}) failed with Xid {xid}, and needs a reset or a reboot
    advice: *reset
    explains: *faults
    source: *catalogue
    matches: ['NVRM: Xid (PCI:0000:07:00): 154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)']
    ignores: ['NVRM: Xid (PCI:0000:07:00): 145, RLW_RXPIPE Nonfatal XC0 i0 Link 00']

  - cause: cuda.illegal-access
    match: 'NVRM: Xid \((?:PCI:)?(?P<device>[^)]*)\): (?P<xid>13|31),'
    summary: a kernel faulted on a GPU ({device}) with Xid {xid}; that is the program's fault, not the hardware's
    source: *catalogue
    matches: ['NVRM: Xid (PCI:0000:07:00): 31, pid=4242, MMU Fault']
    ignores: ['NVRM: Xid (PCI:0000:07:00): 131, pid=4242']

  - cause: hardware.gpu
    match: 'NVRM: Xid \((?:PCI:)?(?P<device>[^)]*)\): 94,'
    summary: a GPU ({device}) had a memory error that ended this job only (Xid 94), and can go on
    advice: ['start the job again; if it recurs on this GPU, tell the admins']
    source: *catalogue
    matches: ['NVRM: Xid (PCI:0000:07:00): 94, pid=4242, Contained: SM (0x1). RST: No']
    ignores: ['NVRM: Xid (PCI:0000:07:00): 92, pid=4242, High single-bit ECC error rate']
