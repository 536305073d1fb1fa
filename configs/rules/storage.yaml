# Files that can't be reached, and checkpoints that can't be read. A full disk is in memory.yaml.
version: 1
rules:
  - cause: storage.unavailable
    match: 'Stale (?:NFS )?file handle|\[Errno 107\] Transport endpoint is not connected: .|Cannot send after transport endpoint
      shutdown: .|\[Errno 5\] Input/output error: .'
    unless: '(?i:triton|torch_?(?:inductor|extensions)).*Stale'
    summary: a file system lost a file that the job was using
    source: glibc 2.36, sysdeps/gnu/errlist.h
    matches:
      - 'OSError: [Errno 116] Stale file handle'
      - 'OSError: [Errno 5] Input/output error: ''/data/shard-7.tar'''
      - 'OSError: [Errno 107] Transport endpoint is not connected: ''/mnt/bucket/a.jpg'''
    ignores: ['OSError: [Errno 107] Transport endpoint is not connected', 'OSError: [Errno 5] Input/output error']

  - cause: storage.unavailable
    match: '(?i:triton|torch_?(?:inductor|extensions)).*Stale file handle'
    summary: another host replaced a file in a compiler's cache while this rank used it
    advice: ['put TRITON_CACHE_DIR, TORCHINDUCTOR_CACHE_DIR and TORCH_EXTENSIONS_DIR on a local disk, in a folder for each job']
    source:
      - glibc 2.36, sysdeps/gnu/errlist.h
      - glibc 2.36, elf/dl-load.c
    matches: ['ImportError: /home/me/.triton/cache/K7/launcher.so: cannot stat shared object: Stale file handle']
    ignores: ['Using /home/me/.cache/torch_extensions as the extensions root']

  # torch.jit.load misses constants.pkl in a sound file that torch.save wrote.
  - cause: checkpoint.damaged
    match: 'PytorchStreamReader failed (?:reading|locating) |Error while deserializing header: '
    unless: 'locating file constants\.pkl'
    summary: a checkpoint is cut short or damaged
    source:
      - PyTorch 2.6.0, caffe2/serialize/inline_container.cc
      - safetensors 0.8.0, safetensors/_safetensors_rust.abi3.so
    matches:
      - 'RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory'
      - 'SafetensorError: Error while deserializing header: MetadataIncompleteBuffer'
    ignores: ['RuntimeError: PytorchStreamReader failed locating file constants.pkl: file not found']

  - cause: checkpoint.damaged
    match: '^EOFError(?:: Ran out of input)?\s*$|UnpicklingError: (?:pickle data was truncated|invalid load key)|\[Errno 22\] Invalid
      argument|RuntimeError: unexpected EOF, expected'
    raised-in: 'torch[/\\]serialization\.py:\d+ in (?:load|_load|_legacy_load)\n'
    summary: a checkpoint is empty, cut short or damaged
    source:
      - CPython 3.11.7, _pickle.cpython-311-x86_64-linux-gnu.so
      - PyTorch 2.6.0, torch/csrc/serialization.cpp
    matches: ['EOFError', 'OSError: [Errno 22] Invalid argument']
    ignores: ['EOFError: EOF when reading a line']
