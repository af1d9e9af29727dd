"""As expose.py, but it turns the laser off however it ends, and takes only a reply that can answer its request."""
import time

import serial  # type: ignore

port = serial.Serial("/dev/ttyUSB0", 9600, timeout=5)


def command(text: str, *answers: str) -> str:
    port.write(f"{text}\n".encode())
    while reply := port.readline().decode().strip():
        if reply in answers:
            return str(reply)
    raise TimeoutError(f"the laser did not answer {text}")


try:
    command("OUTPUT ON", "OK")
    print("the laser is", command("OUTPUT?", "ON", "OFF"))
    time.sleep(600)
finally:
    command("OUTPUT OFF", "OK")
