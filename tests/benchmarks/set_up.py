"""How long a prompt's hook spends on set-up: until it answers, or until it can go on to record."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.install import pythons
from tests.install.machine import Machine

ROUNDS = 5
TARGET = 1.0


def has_the_packages(machine):
    machine.set_path(Path(sys.executable).parent)


def must_install(machine):
    pass


def is_installing(machine):
    machine.hook("UserPromptSubmit", prompt="go")


def is_offline(machine):
    machine.set_index(None)
    machine.run("--version")


STATES = {
    "Python has the packages": has_the_packages,
    "It starts the install": must_install,
    "The install is running": is_installing,
    "The install has failed, and it starts another": is_offline,
}


def seconds(prepare):
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(Path(root).resolve(), pythons.oldest())
        prepare(machine)
        began = time.time()
        machine.hook("UserPromptSubmit", prompt="go")
        remembered = machine.runtime / "python"
        took = (remembered.stat().st_mtime if remembered.exists() else time.time()) - began
        machine.wait_for_install()
        return took


def main():
    met = True
    for name, prepare in STATES.items():
        took = statistics.median(seconds(prepare) for _ in range(ROUNDS))
        print(f"{name:50}{took:6.2f} s  {TARGET} s  {'met' if took <= TARGET else 'MISSED'}", flush=True)
        met &= took <= TARGET
    return met


if __name__ == "__main__":
    sys.exit(not main())
