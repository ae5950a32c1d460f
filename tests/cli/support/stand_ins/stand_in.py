"""What the stand-ins for AMD's programs share. Each call is appended to $STAND_IN_CALLS.

$STAND_IN_REPLAY names a transcript to print instead of the invented one, and $STAND_IN_EXIT its exit status, or
"hang" or "crash". $STAND_IN_SECONDS is how long a problem takes.
"""

import os
import sys
import time


def db_files():
    folder = os.environ.get("MIOPEN_USER_DB_PATH", "")
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def note_call():
    if path := os.environ.get("STAND_IN_CALLS"):
        import json  # Here, since it takes longer than all the rest of a start.

        variables = {name: value for name, value in os.environ.items() if name.startswith(("CK_", "MIOPEN_", "HIP_"))}
        with open(path, "a") as calls:
            calls.write(json.dumps({"arguments": sys.argv[1:], "variables": variables, "db": db_files()}) + "\n")


def begin_problem():
    note_call()
    time.sleep(float(os.environ.get("STAND_IN_SECONDS", 0)))
    if not (path := os.environ.get("STAND_IN_REPLAY")):
        return
    with open(path, "rb") as transcript:
        sys.stdout.buffer.write(transcript.read())
    sys.stdout.flush()
    ending = os.environ.get("STAND_IN_EXIT", "0")
    if ending == "hang":
        os.system("sleep 600 & sleep 600")
    if ending == "crash":
        os.kill(os.getpid(), 9)
    sys.exit(int(ending))
