"""Starts gpurun's agent, then steps aside for the sitecustomize that Python would have loaded.

Every interpreter of the job runs this, however old, so it stays valid Python 2.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
try:
    if sys.hexversion >= 0x03080000 and "_gpurun_agent" not in sys.modules:
        __import__("_gpurun_agent").install()
except Exception:  # A fault in the agent must never cost the job.
    pass

sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _folder]
_this_module = sys.modules.pop(__name__)
# If there is no other, the ImportError tells Python just that.
__import__(__name__)
