"""Exposes a sample for ten minutes. It has two bugs, which `sluice campaign --rig bench.toml` finds."""
import time

import serial  # type: ignore

port = serial.Serial("/dev/ttyUSB0", 9600, timeout=0.5)


def command(text: str) -> str:
    port.write(f"{text}\n".encode())
    reply: str = port.readline().decode().strip()
    return reply


command("OUTPUT ON")
print("the laser is", command("OUTPUT?"))
time.sleep(600)
command("OUTPUT OFF")
