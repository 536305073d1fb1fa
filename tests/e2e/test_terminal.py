"""gpurun under a real terminal."""

import contextlib
import fcntl
import os
import struct
import termios

from harness import GPURUN, children, process_state, wait_until


class Terminal:
    def __init__(self, box, command, env=None):
        self.master, slave = os.openpty()
        self.resize(24, 80)
        os.set_blocking(self.master, False)
        self.seen = b""
        self.process = box.spawn(
            command,
            env={"TERM": "xterm", **(env or {})},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def read(self):
        with contextlib.suppress(OSError):
            while block := os.read(self.master, 65536):
                self.seen += block
        return self.seen

    def expect(self, text):
        wait_until(lambda: text.encode() in self.read())

    def finish(self):
        wait_until(lambda: self.read() is not None and self.process.poll() is not None)
        return self.process.returncode, self.read()


def python(box, body):
    return ["python", box.write("job.py", body)]


def test_a_progress_bar_looks_the_same(box):
    job = python(
        box,
        r"""
        import os, sys
        print([os.isatty(n) for n in range(3)], os.get_terminal_size(2), flush=True)
        for i in range(3):
            os.write(2, b"\r\x1b[32m%d%%\x1b[0m" % i)
        print("\tdone")
    """,
    )
    assert Terminal(box, [GPURUN, *job]).finish() == Terminal(box, job).finish()


def test_pdb_works(box):
    terminal = Terminal(box, [GPURUN, *python(box, "x = 6\nbreakpoint()\nprint('resumed')\n")])
    terminal.expect("(Pdb)")
    terminal.type("p x * 7\n")
    terminal.expect("42")
    terminal.type("c\n")
    status, seen = terminal.finish()
    assert status == 0 and b"resumed" in seen


def test_a_full_screen_program_gets_single_keys(box):
    job = "import curses\ndef main(screen):\n screen.addstr('press')\n return screen.getkey()\nprint('got', curses.wrapper(main))"
    terminal = Terminal(box, [GPURUN, *python(box, job)])
    terminal.expect("press")
    terminal.type("q")
    terminal.expect("got q")
    wait_until(lambda: termios.tcgetattr(terminal.master)[3] & termios.ICANON)


def test_a_pager_gets_its_keys_and_the_next_program_the_rest(box):
    box.write("long", "line\n" * 500)
    terminal = Terminal(box, [GPURUN, "sh", "-c", "less long; echo closed; read word; echo got-$word"])
    terminal.expect("long")
    terminal.type("q")
    terminal.expect("closed")
    terminal.type("more\n")
    assert b"got-more" in terminal.finish()[1]


def test_ctrl_c_arrives_once_and_resize_arrives(box):
    job = python(
        box,
        """
        import os, signal, time
        signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupt;"))
        signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"columns=%d;" % os.get_terminal_size(1).columns))
        input("ready")
        time.sleep(0.5)
    """,
    )
    terminal = Terminal(box, [GPURUN, *job])
    terminal.expect("ready")
    wait_until(lambda: "job-witness" in children(terminal.process.pid))
    terminal.type("\x03")
    terminal.expect("interrupt;")
    terminal.resize(30, 123)
    terminal.expect("columns=123;")
    terminal.type("\n")
    status, seen = terminal.finish()
    assert (status, seen.count(b"interrupt;")) == (0, 1)


def test_ctrl_c_ends_the_script_around_gpurun(box):
    terminal = Terminal(box, ["bash", "-c", f"{GPURUN} cat; echo next line"])
    terminal.type("ready\n")
    terminal.expect("ready\r\nready")
    terminal.type("\x03")
    assert b"next line" not in terminal.finish()[1]


def test_ctrl_z_and_fg(box):
    terminal = Terminal(box, ["bash", "--norc", "-i"])
    terminal.type(f"{GPURUN} sh -c 'echo $$ > pid; echo rea\"\"dy; read word; echo got-$word; exit 5'\n")
    terminal.expect("ready")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    assert process_state(int(box.read("pid"))) == "T"
    terminal.type("fg; exit $?\n")
    wait_until(lambda: process_state(int(box.read("pid"))) != "T")
    terminal.type("more\n")
    status, seen = terminal.finish()
    assert status == 5 and b"got-more" in seen


def test_the_diagnosis_is_in_colour_unless_no_color_is_set(box):
    assert b"gpurun: \x1b[" in Terminal(box, [GPURUN, "false"]).finish()[1]
    assert b"\x1b" not in Terminal(box, [GPURUN, "false"], {"NO_COLOR": "1"}).finish()[1]
