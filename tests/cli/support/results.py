"""Result rows as `run` writes them, made up for the tests of `report` and `compare`."""

from support import jsonl, record


def row(problem=None, kernel="first", time_us=100.0, spread=0.01, **changes):
    """A right, timed kernel that is the default. `spread` is how far each quartile lies from the median."""
    timing = {} if time_us is None else {"time_us": time_us, "samples": 30, "raced_out": False}
    if time_us is not None and spread is not None:
        timing |= {"q1_us": time_us * (1 - spread), "q3_us": time_us * (1 + spread)}
    setup = {"backend": "cudnn", "device": "Some GPU", "library": "cuDNN 9.19.0", "cache": "warm"}
    outcome = {"kernel": kernel, "status": "ok", "verdict": "exact", "default": True, "best": True}
    return {**(problem or record()), **setup, **outcome, **timing, **changes}


def other(problem=None, kernel="second", time_us=100.0, **changes):
    """A kernel that is not the default."""
    return row(problem, kernel, time_us, default=False, **changes)


def wrong(problem=None, kernel="bad", **changes):
    message = "wrong values: 3 of 768 elements"
    return row(problem, kernel, None, **{"verdict": "wrong", "message": message, "default": False, **changes})


def saved(path, *result_rows):
    path.write_text(jsonl(*result_rows))
    return path


def flowing(text):
    """The text without the line breaks that a terminal needs."""
    return " ".join(text.split())
