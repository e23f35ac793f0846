"""Interrupts commands and runs them again, for test_resume.py. Forking spares each its imports.

It reads a command, a way and a moment from each line, and prints how both runs ended.
"""

import json
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import lifeclef.bird.model
import lifeclef.fish.model
import lifeclef.geo.model  # noqa: F401
from lifeclef.app.cli import main


def start(arguments, folder, name, most_bytes=None):
    if child := os.fork():
        return child
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` turns it off
    os.environ["LIFECLEF_CACHE"] = f"{folder}-{name}-cache"  # so that only the journal helps
    log = os.open(f"{folder}-{name}.txt", os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    try:
        main([*arguments, "--out", f"{folder}/run.csv", "--workers", "2"])
    except SystemExit as exit_:
        os._exit(exit_.code)
    finally:
        sys.excepthook(*sys.exc_info())
        os._exit(99)


def ending(child, folder, name):
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {"status": status, "said": Path(f"{folder}-{name}.txt").read_text()}


def serve():
    for line in sys.stdin:
        arguments, folder, way, moment = json.loads(line)
        began = time.perf_counter()
        child = start(arguments, folder, "first", moment if way == "full disk" else None)
        if way.startswith("SIG"):
            time.sleep(moment)
            with suppress(ProcessLookupError):
                (os.killpg if way == "SIGINT" else os.kill)(child, getattr(signal, way))
        report = {"first": ending(child, folder, "first"), "seconds": time.perf_counter() - began}
        if Path(folder, "run.csv.unfinished").exists() or not Path(folder, "run.csv").exists():
            report["second"] = ending(start(arguments, folder, "second"), folder, "second")
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    serve()
