"""Plays a colleague's job: holds a port while a command runs. `{port}` in the command is its number."""

import socket
import subprocess
import sys


def main() -> int:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        command = [word.replace("{port}", str(holder.getsockname()[1])) for word in sys.argv[1:]]
        print("$", *command, flush=True)
        return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main())
