# torch.compile: Dynamo, Inductor and the compilers that they call. With suppress_errors they are only logged.
version: 1
rules:
  - cause: compile.unsupported
    match: 'torch\._dynamo\.exc\.(?:Unsupported|UserError|InternalTorchDynamoError|UncapturedHigherOrderOpError|ArgsMismatchError|FailOnRecompileLimitHit|RecompileError|(?:Recompile|Cache)LimitExceeded|Observed\w+|UnsafeScriptObjectError|IncorrectUsage|ResetRequired)(?::|$)|^Unsupported: (?:call_|torch\.|Graph
      break|Dynamic|data
      dependent)|GuardOnDataDependentSymNode: |ConstraintViolationError: |torch\._subclasses\.fake_tensor\.(?:Unsupported\w+|DataDependentOutputException|DynamicOutputShapeException)|InternalTorchDynamoError: |UncapturedHigherOrderOpError: |PendingUnbackedSymbolNotFound: |Error: .*(?:Detected
      that you are using FX to \w+ (?:trace|jit)|Found a custom \(non-ATen\) operator|DDPOptimizer backend: Found a higher order
      op|output of CUDAGraphs that has been overwritten|aot_autograd (?:does not|doesn.t)|torch\.compile with aot_autograd does
      not|Dynamo only supports FSDP with)'
    unless: &suppressed '\[(?:WARNING|INFO|DEBUG)\]|__graph_breaks'
    summary: torch.compile can't trace the code
    correction: &compile-off {id: compile-off, class: slower, env: {TORCHDYNAMO_DISABLE: '1'}}
    source:
      - PyTorch 2.6.0, torch/_dynamo/exc.py
      - PyTorch 2.16.0, torch/_dynamo/exc.py
      - PyTorch 2.16.0, torch/fx/experimental/symbolic_shapes.py
      - PyTorch 2.16.0, torch/_subclasses/fake_tensor.py
      - PyTorch 2.16.0, torch/_inductor/cudagraph_trees.py
      - PyTorch 2.2.2, torch/_dynamo/backends/distributed.py
    matches:
      - 'torch._dynamo.exc.Unsupported: call_function BuiltinVariable(print)'
      - 'torch._subclasses.fake_tensor.DataDependentOutputException: aten._local_scalar_dense.default'
    ignores: ['torch._dynamo hit config.cache_size_limit (8)']

  # These wrap the real error, which may be a full GPU or disk.
  - cause: compile.unsupported
    role: vague
    match: 'BackendCompilerFailed(?::|$)|^backend=.(?:inductor|aot_eager|compile_fn).
      raised:|InductorError: |LoweringException: |CppCompileError: |triton\.compiler\.errors\.\w+: |PassManager::run
      failed|torch\._dynamo\.exc\.InvalidBackend|torch\._inductor\.[\w.]+(?:Error|Exception)(?::|$)|torch\._inductor\.exc\.\w+: |^CompilationError:
      at \d+:|SubprocException: An exception occurred in a subprocess|NoValidChoicesError: |^backend=.\w+.
      raised:|^Unsupported: \w'
    unless: *suppressed
    summary: torch.compile's backend could not build the code
    advice: ['upgrade PyTorch with the Triton that it asks for, or keep the failing function out with @torch.compiler.disable']
    correction: *compile-off
    source:
      - PyTorch 2.16.0, torch/_dynamo/exc.py
      - PyTorch 2.16.0, torch/_inductor/exc.py
      - PyTorch 2.16.0, torch/_inductor/compile_worker/subproc_pool.py
      - Triton 3.9.0, triton/compiler/errors.py
    matches:
      - 'torch._dynamo.exc.BackendCompilerFailed: backend=''inductor'' raised:'
      - 'torch._inductor.exc.MissingOperatorWithoutDecomp: missing lowering'
    ignores: ['compiling with backend=''inductor''']

  # The user's own shape error surfaces here too, and then recurs without the compiler.
  - cause: compile.unsupported
    role: vague
    match: 'torch\._dynamo\.exc\.TorchRuntimeError'
    unless: *suppressed
    summary: an operation failed while torch.compile traced it
    advice: ['run once with TORCHDYNAMO_DISABLE=1: if it still fails, the error is the model''s own']
    correction: *compile-off
    source: PyTorch 2.16.0, torch/_dynamo/exc.py
    matches: ['torch._dynamo.exc.TorchRuntimeError: Failed running call_function']
    ignores: ['RuntimeError: shapes cannot be multiplied']

  - cause: compile.unsupported
    match: 'Cannot find a working triton installation|TritonMissing: |TritonUnavailableError: |No working C\+\+ compiler
      found|InvalidCxxCompiler: |Failed to find C compiler|Compiler: \S+ is not found|fatal error: Python\.h: No such file|Dynamo is
      not supported on Python|not yet supported for torch\.compile|torch\.compile is not supported on|torch\.compile is not
      supported (?:with|in|for)|Error: .*(?:does not support|not compatible with|incompatible with) .?torch\.compile'
    unless: *suppressed
    summary: torch.compile lacks Triton, a compiler or support for this platform
    advice: ['install the Triton that this PyTorch asks for, a C++ compiler and Python''s headers on every node']
    correction: *compile-off
    source:
      - PyTorch 2.16.0, torch/_inductor/exc.py
      - PyTorch 2.16.0, torch/_inductor/cpp_builder.py
      - PyTorch 2.16.0, torch/_dynamo/exc.py
      - PyTorch 2.16.0, torch/_dynamo/eval_frame.py
      - Triton 3.9.0, triton/runtime/build.py
    matches:
      - 'RuntimeError: Failed to find C compiler. Please specify via CC environment variable.'
      - 'RuntimeError: Compiler: icx is not found.'
      - 'torch._dynamo.exc.TritonUnavailableError: triton not built with the ''nvidia'' backend'
    ignores: ['Triton 3.1.0 found']

  # Dynamo appends this to whatever went wrong while it compiled.
  - cause: compile.unsupported
    role: clue
    match: '^(?:Set TORCH_LOGS=.\+dynamo. and TORCHDYNAMO_VERBOSE=1|Set TORCHDYNAMO_VERBOSE=1 for|Set
      torch\._dynamo\.config\.verbose=True for)'
    unless: 'convert_frame'
    summary: torch.compile failed on this code
    correction: *compile-off
    explains: [user.error]
    source:
      - PyTorch 2.0.1, torch/_dynamo/exc.py
      - PyTorch 2.6.0, torch/_dynamo/exc.py
      - PyTorch 2.16.0, torch/_dynamo/exc.py
    matches: ['Set TORCH_LOGS="+dynamo" and TORCHDYNAMO_VERBOSE=1 for more information']
    ignores: ['W0102 03:04:05.6 42 torch/_dynamo/convert_frame.py:1233] Set TORCHDYNAMO_VERBOSE=1 for the internal stack trace']

  # The deprecation warning alone is harmless, and says nothing about another compile error.
  - cause: compile.unsupported
    role: clue
    scope: anywhere
    match: '\bsdp_kernel\b'
    unless: 'Warning: '
    summary: torch.compile can't trace the sdp_kernel context manager under fullgraph=True
    advice: ['use torch.nn.attention.sdpa_kernel, or move the context manager out of the compiled code']
    explains: [compile.unsupported]
    source: PyTorch 2.16.0, torch/backends/cuda/__init__.py
    matches: ['    with torch.backends.cuda.sdp_kernel(enable_flash=True):']
    ignores: ['FutureWarning: `torch.backends.cuda.sdp_kernel()` is deprecated.', '    with sdpa_kernel(SDPBackend.MATH):']

  - cause: compile.unsupported
    role: clue
    match: '^from user code:\s*$|^You can suppress this exception and fall back to eager|^While
      executing %\w+ .*call_(?:function|method|module)'
    summary: torch.compile failed on this code
    correction: *compile-off
    explains: [user.error]
    source:
      - PyTorch 2.6.0, torch/_dynamo/exc.py
      - PyTorch 2.16.0, torch/fx/interpreter.py
    matches: ['While executing %add : call_function[target=add]']
    ignores: ['error from user code: 3']

  - cause: compile.unsupported
    role: vague
    match: '^torch\._dynamo\.exc\.\w+: |CalledProcessError: Command .*(?:cuda_utils|__triton_launcher)\.'
    unless: '\[(?:WARNING|INFO|DEBUG)\]|__graph_breaks|TorchRuntimeError|BackendCompilerFailed|InvalidBackend'
    summary: torch.compile or Triton failed on this code
    correction: *compile-off
    source:
      - PyTorch 2.16.0, torch/_dynamo/exc.py
      - Triton 3.9.0, triton/backends/nvidia/driver.py
    matches:
      - 'CalledProcessError: Command ''[''gcc'', ''main.c'', ''-o'', ''cuda_utils.so'']'' returned non-zero exit status 1.'
      - 'torch._dynamo.exc.PackageError: PrecompileSession is not active'
    ignores: ['except torch._dynamo.exc.PackageError: pass']
