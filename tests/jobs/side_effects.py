"""Does the deed that it is given, then fails as a PyTorch without libuv does, until USE_LIBUV=0 is set.

    python side_effects.py [--launch] DEED

With `--launch` it is a launcher, and runs one rank. It needs no PyTorch, so that it starts at once.
"""

import os
import subprocess
import sys

if sys.argv[1] == "--launch":
    sys.exit(subprocess.call([sys.executable, __file__, sys.argv[2]]))
exec(sys.argv[1])
if os.environ.get("USE_LIBUV") != "0":
    raise RuntimeError("use_libuv was requested but PyTorch was built without libuv support")
print("finished")
